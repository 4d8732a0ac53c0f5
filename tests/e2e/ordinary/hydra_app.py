from pathlib import Path

import hydra
import model


@hydra.main(config_path="conf", config_name="config", version_base=None)
def main(config):
    weight = bias = 0.0
    for _ in range(10):
        weight, bias = model.step(weight, bias, config.optimizer.lr)
    Path("weights.txt").write_text(f"{config.label!r} {weight} {bias}")
    print("loss", model.loss(weight, bias) + len(config.label))


main()
