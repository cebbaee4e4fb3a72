# The book's NIMBLE model as printed. It is wrong: the Poisson mean has log(E[i]) for E[i].
code <- nimbleCode({
  for (i in 1:N) {
    Y[i] ~ dpois(log(E[i]) * theta[i])
    theta[i] ~ dgamma(shape = a, rate = b)
  }
  a ~ dexp(1)
  b ~ dexp(1)
})

source("copd_setup.R")
