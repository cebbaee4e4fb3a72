"""Run a user's script up to where it would sample, and take what it would have sampled.

A capture is an ordinary implementation: a model file for one engine, with its data. `python/` and
`r/` run a script in the `view`, statement by statement, with the engines' entry points replaced.
A statement that cannot run spoils what it would have set, and a fit that needs that is refused.
"""
