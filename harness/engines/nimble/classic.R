# The distributions and functions of BUGS and JAGS that NIMBLE lacks, each made only if it is used.
# NIMBLE looks for them among the user's global definitions.
define <- function(name, run) assign(name, nimbleFunction(run = run, where = globalenv()), envir = globalenv())

scalar_function <- function(arguments, body, last = list()) {
  formals <- c(sapply(arguments, function(name) quote(double(0)), simplify = FALSE), last)
  run <- as.function(c(formals, bquote({ returnType(double(0)); .(body) })), globalenv())
  nimbleFunction(run = run, where = globalenv())
}

add_distribution <- function(name, parameters, log_density, draw, range, below = NULL, quantile = NULL) {
  flag <- function(default) bquote(integer(0, default = .(default)))
  made <- list(
    d = scalar_function(c("x", parameters), bquote({
      value <- .(log_density)
      if (log) return(value) else return(exp(value))
    }), list(log = flag(0))),
    r = nimbleFunction(where = globalenv(), run = as.function(c(
      list(n = quote(integer(0))), sapply(parameters, function(name) quote(double(0)), simplify = FALSE),
      bquote({ returnType(double(0)); return(.(draw)) })
    ), globalenv()))
  )
  if (!is.null(below)) { # for truncation
    tails <- list(lower.tail = flag(1), log.p = flag(0))
    made$p <- scalar_function(c("q", parameters), bquote({
      share <- .(below)
      if (!lower.tail) share <- 1 - share
      if (log.p) return(log(share)) else return(share)
    }), tails)
    made$q <- scalar_function(c("p", parameters), bquote({
      if (log.p) p <- exp(p)
      if (!lower.tail) p <- 1 - p
      return(.(quantile))
    }), tails)
  }
  list2env(stats::setNames(made, paste0(names(made), substring(name, 2))), globalenv())
  entry <- list(
    BUGSdist = sprintf("%s(%s)", name, toString(parameters)), range = range,
    pqAvail = !is.null(below)
  )
  registerDistributions(stats::setNames(list(entry), name), userEnv = globalenv(), verbose = FALSE)
}

# `log(step(...))` is minus infinity outside the support.
classic <- list(
  dpar = function() add_distribution(
    "dpar", c("alpha", "least"),
    quote(log(alpha) + alpha * log(least) - (alpha + 1) * log(abs(x)) + log(step(x - least))),
    quote(least * exp(rexp(1, alpha))), c(0, Inf),
    quote(1 - (least / max(q, least))^alpha), quote(least * (1 - p)^(-1 / alpha))
  ),
  dgen_gamma = function() add_distribution(
    "dgen_gamma", c("r", "lambda", "b"),
    quote(log(b) + b * r * log(lambda) + (b * r - 1) * log(x) - (lambda * x)^b - lgamma(r)),
    quote(rgamma(1, r, 1)^(1 / b) / lambda), c(0, Inf),
    quote(pgamma((lambda * max(q, 0))^b, r, 1)), quote(qgamma(p, r, 1)^(1 / b) / lambda)
  ),
  dfisher = function() add_distribution(
    "dfisher", c("k", "m"),
    quote(dbeta(k * x / (k * x + m), k / 2, m / 2, log = TRUE) + log(k * m) - 2 * log(k * x + m)),
    quote(rchisq(1, k) * m / (rchisq(1, m) * k)), c(0, Inf)
  ),
  bugs_ifelse = function() assign("bugs_ifelse", envir = globalenv(), scalar_function(
    c("condition", "yes", "no"), quote(if (condition != 0) return(yes) else return(no))
  )),
  bugs_sort = function() define("bugs_sort", function(x = double(1)) {
    returnType(double(1))
    sorted <- x
    for (i in 1:length(x)) sorted[sum(x < x[i]) + sum(x[1:i] == x[i])] <- x[i]
    return(sorted)
  }),
  bugs_ranked = function() {
    classic$bugs_sort()
    define("bugs_ranked", function(x = double(1), k = double(0)) {
      returnType(double(0))
      sorted <- bugs_sort(x)
      return(sorted[k])
    })
  }
)

add_classics <- function(code) {
  for (name in intersect(all.names(code), names(classic))) if (is.null(users(name))) classic[[name]]()
}
