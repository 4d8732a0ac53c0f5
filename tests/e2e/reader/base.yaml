optim: {lr: 0.1}
model: {layers: [{width: 32}]}
