program: train.py
method: random
run_cap: 2
metric: {name: val_acc, goal: maximize}
command: ["${env}", "${interpreter}", "${program}"]
parameters:
  lr: {distribution: log_uniform_values, min: 1e-5, max: 1e-1}
