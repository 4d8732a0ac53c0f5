#include "config/load.h"

namespace trimtab {

std::string starter_config() {
  return R"(# A sweep. `trimtab check FILE` shows what it means, and `trimtab run FILE` runs it.

# What one trial runs. Put your own program here, such as:
#   command: python train.py --lr ${{ params.lr }} --layers ${{ params.layers }}
command: >-
  python3 -c 'import math, sys; lr, layers = map(float, sys.argv[1:]);
  print("loss =", (math.log10(lr) + 3) ** 2 + abs(layers - 3) / 10)'
  ${{ params.lr }} ${{ params.layers }}

# Reads results from what the program prints. With trimtab.report(loss=...) in it, this can go.
metrics:
  patterns:
    loss: 'loss = (\S+)'

objective: {metric: loss, goal: minimize}

space:
  lr: {type: float, low: 1e-5, high: 1e-1, log: true}
  layers: {type: int, low: 1, high: 6}
  # optimizer: [adam, sgd]
  # momentum: {type: float, low: 0, high: 0.99, when: {optimizer: sgd}}

limits: {trials: 20, concurrency: 2}
# resources: {gpus: 1}
# scheduler: {name: asha, max_step: 30}
)";
}

}  // namespace trimtab
