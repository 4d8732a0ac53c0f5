# Needs scikit-learn. `make demo` installs it and runs this.
name: digits
command: python train.py
objective: {metric: val_acc, goal: maximize}
space:
  lr: {type: float, low: 1e-4, high: 0.3, log: true}
  width: {type: int, low: 16, high: 256, step: 16}
  batch_size: [16, 32, 64, 128]
  weight_decay: {type: float, low: 1e-6, high: 1, log: true}
  optimizer: [adam, sgd]
  momentum: {type: float, low: 0, high: 0.99, when: {optimizer: sgd}}
  epochs: 27
search: tpe
scheduler: {name: asha, max_step: 27}
seed: 1
limits: {trials: 30, concurrency: 2}
env: {OMP_NUM_THREADS: 1, OPENBLAS_NUM_THREADS: 1}
