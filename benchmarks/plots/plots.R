code <- nimbleCode({
  z[1:N] <- (x[1:N] - mean(x[1:N])) / sd(x[1:N])
  mu ~ dnorm(0, sd = 5)
  for (j in 1:2) {
    for (k in 1:2) {
      effect[j, k] ~ dnorm(mu, sd = 2)
    }
  }
  slope ~ dnorm(0, sd = 2.5)
  sigma ~ dgamma(2, 0.5)
  for (i in 1:N) {
    y[i] ~ dnorm(effect[soil[i], seed[i]] + slope * z[i], sd = sigma)
  }
})
