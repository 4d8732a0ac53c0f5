# Two-worker PyTorch DDP trials over partitioned Parquet, on the CPU. Needs `pip install torch '.[data]'`.
#   python examples/ddp/make_rows.py
#   trimtab run examples/ddp/ddp.yaml
command: python train.py ${{ inputs.rows }}
inputs: {rows: {path: rows}}
objective: {metric: val_loss, goal: minimize}
space:
  lr: {type: float, low: 1e-4, high: 1e-1, log: true}
  batch_size: [128, 256, 512]
  epochs: 3
resources: {workers: 2}
# A step is a third of an epoch. Trials pause after steps 1 and 3, and the best go on: the first time, in mid-epoch.
scheduler: {name: asha, max_step: 9, promote: true}
limits: {trials: 9}
seed: 1
