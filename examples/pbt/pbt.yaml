# Population-based training of a small PyTorch network, on the CPU. Needs `pip install torch`.
#   trimtab run examples/pbt/pbt.yaml
#   trimtab lineage examples/pbt/pbt.yaml
command: python spirals.py
objective: {metric: val_loss, goal: minimize}
space:
  lr: {type: float, low: 1e-3, high: 0.2, log: true}
  momentum: {type: float, low: 0.5, high: 0.95}
  width: [32, 64]
  epochs: 20
# A clone loads its donor's weights, so it has to keep their shape.
scheduler: {name: pbt, population: 4, interval: 4, max_step: 20, frozen: [width]}
limits: {concurrency: 4}
checkpoints: {keep: 1}
seed: 1
env: {OMP_NUM_THREADS: 1}
