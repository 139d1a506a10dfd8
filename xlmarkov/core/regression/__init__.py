"""Log-linear effects of covariates on moves: what the rates and the logit fits share."""
