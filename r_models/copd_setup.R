# Starts and samplers for both NIMBLE versions of the COPD model.
inits <- function(data) list(a = rexp(1), b = rexp(1), theta = rgamma(data$N, 1, 1))

# a and b lie on a narrow ridge, which one-at-a-time updates barely move along.
configure <- function(conf) conf$replaceSamplers(target = c("a", "b"), type = "AF_slice")
