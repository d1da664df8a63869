"""A River-style loop, then the same model in a River pipeline under River's own evaluation."""

from river import compose, datasets, evaluate, metrics

import streamlearn as sl

model = sl.KernelClassifier()
accuracy = metrics.Accuracy()
for x, y in datasets.Bananas():
    if (guess := model.predict_one(x)) is not None:
        accuracy.update(y, guess)
    model.learn_one(x, y)
print("Bananas:", accuracy)
print(model.risk)

pipeline = compose.Discard("ordinal_date") | sl.LinearRegressor()
error = evaluate.progressive_val_score(datasets.TrumpApproval(), pipeline, metrics.MAE())
print("Approval ratings, from the five pollsters alone:", error)
