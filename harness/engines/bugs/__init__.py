"""The BUGS language, as WinBUGS, OpenBUGS, JAGS and NIMBLE write it. JAGS and NIMBLE share this.

syntax -> unrolling (what the data fixes) -> translation (for one engine's dialect)
"""
