label: none
optimizer:
  lr: 0.05
hydra:
  run:
    dir: outputs/latest
  job:
    chdir: true
