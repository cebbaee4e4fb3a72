# Fit small models with the real packages, and save each result as its users would. Beside each
# file goes the package's own account of the draws, as a table, for the test to compare with.
setwd(commandArgs(trailingOnly = TRUE))

# rstan's headers take conda's TBB for an older one. Unoptimised builds are quicker, too.
writeLines("CXX17FLAGS = -O0 -w -fPIC -DTBB_INTERFACE_NEW", "Makevars")
Sys.setenv(R_MAKEVARS_USER = normalizePath("Makevars"))

keep <- function(name, fit, draws) {
  saveRDS(fit, paste0(name, ".rds"))
  table <- as.data.frame(posterior::as_draws_df(draws))
  write.csv(table[names(table) != ".draw"], paste0(name, ".csv"), row.names = FALSE)
}

program <- "
  parameters { real mu; matrix[2, 3] m; }
  model {
    mu ~ normal(5, 1);
    for (i in 1:2) for (j in 1:3) m[i, j] ~ normal(10 * i + j, 0.1);
  }"

set.seed(1)
rows <- data.frame(x = rnorm(30), g = rep(c("a", "b", "c"), 10))
rows$y <- rows$x + rnorm(30)

stan_fits <- function() {
  library(rstan)
  model <- stan_model(model_code = program)
  fit <- sampling(model, chains = 2, iter = 250, warmup = 100, thin = 2, refresh = 0)
  keep("rstan", fit, as.array(fit))
  fit <- sampling(model, chains = 2, iter = 150, warmup = 100, save_warmup = FALSE, refresh = 0)
  keep("rstan-without-warmup", fit, as.array(fit))
  saveRDS(vb(model, refresh = 0), "refused-variational.rds")
  save(fit, rows, model, file = "rstan-without-warmup.RData")
}

brms_fit <- function() {
  fit <- brms::brm(y ~ x + (1 | g), rows, chains = 2, iter = 200, refresh = 0)
  keep("brms", fit, posterior::as_draws_array(fit))
}

other_fits <- function() {
  cmdstanr::set_cmdstan_path(Sys.getenv("CMDSTAN"))
  model <- cmdstanr::cmdstan_model(cmdstanr::write_stan_file(program))
  fit <- model$sample(chains = 2, iter_warmup = 100, iter_sampling = 60, save_warmup = TRUE, refresh = 0)
  saveRDS(fit, "refused-unread.rds")
  fit$save_object("cmdstanr.rds")
  keep("cmdstanr", readRDS("cmdstanr.rds"), draws <- fit$draws())
  keep("draws_array", posterior::as_draws_array(draws), draws)
  keep("draws_df", posterior::as_draws_df(draws), draws)
  keep("draws_list", posterior::as_draws_list(draws), draws)
  keep("draws_matrix", posterior::as_draws_matrix(draws), draws)
  keep("draws_rvars", posterior::as_draws_rvars(draws), draws)
  saveRDS(posterior::weight_draws(draws, runif(120)), "refused-weighted.rds")
  model$optimize(refresh = 0)$save_object("refused-optimised.rds")

  writeLines("model {
    mu ~ dnorm(5, 1)
    y ~ dnorm(mu, 1)
    for (i in 1:2) { for (j in 1:3) { m[i, j] ~ dnorm(10 * i + j, 100) } }
  }", "model.txt")
  library(R2jags)
  fit <- jags(list(y = 4), NULL, c("mu", "m"), "model.txt", n.chains = 3, n.iter = 120, n.thin = 1)
  keep("R2jags", fit, as.mcmc(fit))
}

# rstan's two builds take minutes, so they run side by side.
done <- parallel::mclapply(list(brms_fit, stan_fits, other_fits), function(make) make(), mc.preschedule = FALSE)
for (failure in Filter(function(each) inherits(each, "try-error"), done)) stop(failure)
