# COPD deaths: a Poisson-Gamma model of relative risks.
code <- nimbleCode({
  for (i in 1:N) {
    Y[i] ~ dpois(E[i] * theta[i])
    theta[i] ~ dgamma(shape = a, rate = b)
  }
  a ~ dexp(1)
  b ~ dexp(1)
})

source("copd_setup.R")
