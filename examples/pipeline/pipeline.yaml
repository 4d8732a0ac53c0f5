# Prepares a data set, tunes a classifier on it, and scores the best one. It needs only Python.
steps:
  prepare:
    command: python3 prepare.py ${{ outputs.data }} --rows ${{ inputs.rows }} --noise ${{ inputs.noise }}
    code: [prepare.py]
    inputs: {rows: 900, noise: 0.2}
    outputs: [data]

  tune:
    command: python3 fit.py ${{ inputs.data }} ${{ outputs.model }} ${{ params }}
    code: [fit.py, network.py]
    inputs: {data: "${{ steps.prepare.outputs.data }}"}
    outputs: [model]
    objective: {metric: val_acc, goal: maximize}
    space:
      lr: {type: float, low: 1e-3, high: 1, log: true}
      hidden: {type: int, low: 2, high: 16}
    seed: 1
    limits: {trials: 12, concurrency: 2}

  evaluate:
    command: >-
      python3 evaluate.py ${{ inputs.model }} ${{ inputs.test }} ${{ outputs.report }}
      --lr ${{ steps.tune.best.params.lr }}
    code: [evaluate.py, network.py]
    inputs:
      model: ${{ steps.tune.outputs.model }}/weights.json
      test: ${{ steps.prepare.outputs.data }}/test.csv
    outputs: [report]
