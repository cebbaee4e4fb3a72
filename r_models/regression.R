# Lung cancer deaths: Poisson regression with an offset.
code <- nimbleCode({
  for (i in 1:N) {
    Y[i] ~ dpois(E[i] * exp(beta0 + beta1 * X1[i] + beta2 * X2[i]))
  }
  beta0 ~ dnorm(0, sd = 100)
  beta1 ~ dnorm(0, sd = 100)
  beta2 ~ dnorm(0, sd = 100)
  base <- exp(beta0)
  RR <- exp(beta1)
})

inits <- function() list(beta0 = rnorm(1), beta1 = rnorm(1), beta2 = rnorm(1))
