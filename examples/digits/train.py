"""Trains a small neural network on scikit-learn's digits, and reports after each epoch. It also runs alone."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import trimtab

params = trimtab.params(lr=1e-3, width=64, batch_size=64, weight_decay=1e-4, optimizer="adam", momentum=0.9, epochs=27)

images, labels = load_digits(return_X_y=True)
train_images, held_images, train_labels, held_labels = train_test_split(
    images / 16, labels, test_size=0.25, stratify=labels, random_state=0
)
model = MLPClassifier(
    hidden_layer_sizes=[params["width"]],
    solver=params["optimizer"],
    learning_rate_init=params["lr"],
    momentum=params["momentum"],
    alpha=params["weight_decay"],
    batch_size=params["batch_size"],
    random_state=0,
)

for epoch in range(1, params["epochs"] + 1):
    model.partial_fit(train_images, train_labels, classes=range(10))
    accuracy = model.score(held_images, held_labels)
    print(f"epoch {epoch}: accuracy {accuracy:.4f}")
    trimtab.report(step=epoch, val_acc=accuracy, train_loss=model.loss_)
