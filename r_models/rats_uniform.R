# Rat tumours: a Beta-Binomial model with uniform hyperpriors.
code <- nimbleCode({
  for (j in 1:N) {
    y[j] ~ dbin(prob = theta[j], size = n[j])
    theta[j] ~ dbeta(alpha, beta)
  }
  phi1 ~ dunif(0, 1)
  phi2 ~ dunif(0, 1000)
  alpha <- phi1 / phi2^2
  beta <- (1 - phi1) / phi2^2
})
