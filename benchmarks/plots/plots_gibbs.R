# Single-site Gibbs, with a random walk on log sigma. It has no log density: draws alone judge it.
sample <- function(data, settings, rng) {
  y <- data$y
  z <- as.vector(scale(data$x))
  cell <- data$soil + 2 * (data$seed - 1)
  member <- diag(4)[cell, ]
  log_target <- function(log_sigma, residuals) {
    sigma <- exp(log_sigma)
    sum(dnorm(residuals, 0, sigma, log = TRUE)) + dgamma(sigma, 2, rate = 0.5, log = TRUE) + log_sigma
  }
  draw <- function(precision, total) rnorm(length(total), total / precision, 1 / sqrt(precision))
  mu <- slope <- 0
  sigma <- 1
  rows <- matrix(0, settings$draws, 7)
  for (kept in seq(1 - settings$warmup, settings$draws)) {
    effect <- draw(1 / 4 + colSums(member) / sigma^2, mu / 4 + colSums(member * (y - slope * z)) / sigma^2)
    mu <- draw(1 / 25 + 1, sum(effect) / 4)
    slope <- draw(1 / 2.5^2 + sum(z^2) / sigma^2, sum(z * (y - effect[cell])) / sigma^2)
    residuals <- y - effect[cell] - slope * z
    proposal <- log(sigma) + rnorm(1, sd = 0.5)
    ratio <- log_target(proposal, residuals) - log_target(log(sigma), residuals)
    if (log(runif(1)) < ratio) sigma <- exp(proposal)
    if (kept > 0) rows[kept, ] <- c(effect, slope, mu, sigma)
  }
  effect <- array(rows[, 1:4], c(settings$draws, 2, 2))
  list(effect = effect, slope = rows[, 5], mu = rows[, 6], sigma = rows[, 7])
}
