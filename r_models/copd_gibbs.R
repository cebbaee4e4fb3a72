# COPD by the book's sampler: Gibbs steps for theta and b, and Metropolis-Hastings for a.
# With the option `adapt`, the step is tuned during burn-in (Roberts and Rosenthal 2009).
sample <- function(data, settings, rng) {
  Y <- data$Y
  E <- data$E
  N <- data$N
  # The full conditional of a, with its Exponential(1) prior and the Jacobian of log a.
  log_target <- function(a, slope) a * slope - N * lgamma(a) - a + log(a)

  a <- rexp(1)
  b <- rexp(1)
  step <- 0.1
  accepted <- 0
  a_draws <- b_draws <- numeric(settings$draws)
  theta_draws <- matrix(0, N, settings$draws)
  for (iteration in seq_len(settings$warmup + settings$draws)) {
    kept <- iteration - settings$warmup
    if (kept == 1) settings$warmed_up()

    theta <- rgamma(N, shape = Y + a, rate = E + b)
    b <- rgamma(1, shape = N * a + 1, rate = sum(theta) + 1)
    slope <- N * log(b) + sum(log(theta + 1e-300))
    proposal <- a * exp(rnorm(1, sd = step))
    if (log(runif(1)) < log_target(proposal, slope) - log_target(a, slope)) {
      a <- proposal
      accepted <- accepted + 1
    }

    if (kept > 0) {
      a_draws[kept] <- a
      b_draws[kept] <- b
      theta_draws[, kept] <- theta
    } else if (isTRUE(settings$options$adapt) && iteration %% 50 == 0) {
      change <- min(0.01, (iteration / 50)^-0.5)
      step <- step * exp(if (accepted / 50 > 0.44) change else -change)
      accepted <- 0
    }
  }
  list(a = a_draws, b = b_draws, theta = t(theta_draws))
}

log_density <- function(data, point) {
  sum(dpois(data$Y, data$E * point$theta, log = TRUE)) +
    sum(dgamma(point$theta, shape = point$a, rate = point$b, log = TRUE)) +
    sum(dexp(c(point$a, point$b), rate = 1, log = TRUE))
}
