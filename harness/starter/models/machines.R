code <- nimbleCode({
  for (i in 1:N) {
    failures[i] ~ dpois(rate[i] * hours[i])
    rate[i] ~ dgamma(shape = 2, rate = b)
  }
  b ~ dexp(1)
})
