"""The ledger of checks that a model is owed, and the verdicts that follow from it."""
