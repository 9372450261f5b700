# Logistic regression on standardised vectors. Each _target_ is built with the keys beside it.
defaults:
  - sklearn
  - _self_

estimator:
  _target_: sklearn.pipeline.make_pipeline
  _args_:
    - _target_: sklearn.preprocessing.StandardScaler
    - _target_: sklearn.linear_model.LogisticRegression
      alpha: 1.0
      max_iter: 1000
