"""The runners: one for each kind of evaluator."""
