# The same function from a file. Needs scikit-learn.
name: forest-from-file
function: tune_forest:forest
objective: {metric: accuracy, goal: maximize}
space:
  max_features: {type: float, low: 0.02, high: 1, log: true}
  min_samples_leaf: {type: int, low: 1, high: 20}
  criterion: [gini, entropy]
limits: {trials: 20, concurrency: 2}
