# One chain, with the draws in rows. R's generator has been seeded already.
sample <- function(data, settings, rng) {
  b <- 1
  draws <- list(b = numeric(settings$draws), rate = matrix(0, settings$draws, data$N))
  for (kept in seq(1 - settings$warmup, settings$draws)) {
    rate <- rgamma(data$N, 2 + data$failures, b + data$hours)
    b <- rgamma(1, 1 + 2 * data$N, 1 + sum(rate))
    if (kept > 0) {
      draws$b[kept] <- b
      draws$rate[kept, ] <- rate
    }
  }
  draws
}

# Optional. Up to a constant.
log_density <- function(data, point) {
  sum(dpois(data$failures, point$rate * data$hours, log = TRUE)) +
    sum(dgamma(point$rate, 2, point$b, log = TRUE)) + dexp(point$b, 1, log = TRUE)
}
