# Metis proposes, and curve extrapolation stops the trials that will not catch up. Needs scikit-learn.
#   trimtab run examples/curve/curve.yaml
#   trimtab trials examples/curve/curve.yaml --state stopped
command: python ../digits/train.py
objective: {metric: val_acc, goal: maximize}
space:
  lr: {type: float, low: 1e-5, high: 0.3, log: true}
  width: {type: int, low: 16, high: 128, step: 16}
  weight_decay: {type: float, low: 1e-6, high: 10, log: true}
  epochs: 20
search: metis
scheduler: {name: curve, max_step: 20, delay: 5}
seed: 1
limits: {trials: 20, concurrency: 2}
env: {OMP_NUM_THREADS: 1, OPENBLAS_NUM_THREADS: 1}
