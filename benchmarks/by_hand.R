# The R half of by_hand.py: every fit in one R process.
library(nimble)

load_model <- function(file) {
  rm(list = intersect(c("inits", "configure"), ls(globalenv())), envir = globalenv())
  source(file, chdir = TRUE)
}

fit_nimble <- function(file, data, names, run, out) {
  load_model(file)
  starts <- function() {
    if (!exists("inits")) return(list(alpha = 1, beta = 1, phi1 = 0.5, phi2 = 1))
    if (length(formals(inits))) inits(data) else inits()
  }
  model <- nimbleModel(code, constants = data, inits = starts())
  conf <- configureMCMC(model, monitors = names, enableWAIC = TRUE)
  if (exists("configure")) configure(conf)
  built <- compileNimble(model, buildMCMC(conf))
  chains <- runMCMC(
    built[[2]], niter = run$warmup + run$draws * run$thin, nburnin = run$warmup, thin = run$thin,
    nchains = run$chains, inits = starts, progressBar = FALSE
  )
  write.csv(do.call(rbind, chains), out, row.names = FALSE)
}

fit_r <- function(file, data, names, run, out) {
  sampler <- new.env()
  source(file, local = sampler)
  settings <- list(
    warmup = run$warmup, draws = run$draws * run$thin, options = run, warmed_up = function() NULL
  )
  kept <- seq(1, settings$draws, by = run$thin)
  chain <- function(number) do.call(cbind, sampler$sample(data, settings, number))[kept, ]
  write.csv(do.call(rbind, lapply(seq_len(run$chains), chain)), out, row.names = FALSE)
}
