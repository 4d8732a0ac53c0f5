command: python train.py
objective: {metric: val_acc, goal: minimize}
space:
  lr: {type: float, low: 1.0e-5, high: 0.1, log: true}
  optimizer: [adam, sgd]
  width: [32, 64]
limits: {trials: 3}
seed: 1
