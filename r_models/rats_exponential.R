# Rat tumours: a Beta-Binomial model with exponential hyperpriors.
code <- nimbleCode({
  for (j in 1:N) {
    y[j] ~ dbin(prob = theta[j], size = n[j])
    theta[j] ~ dbeta(alpha, beta)
  }
  alpha ~ dexp(0.001)
  beta ~ dexp(0.001)
})

# alpha and beta move together.
configure <- function(conf) conf$replaceSamplers(target = c("alpha", "beta"), type = "AF_slice")
