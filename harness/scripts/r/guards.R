# Carry a script on past the statements that cannot run, without letting it guess.
script <- new.env()
ASSIGNMENTS <- c("<-", "=", "<<-", "for", "%<>%")
QUOTING <- c("nimbleCode", "quote", "bquote", "expression", "substitute", "nimbleFunction", "~")

# This is no error, so that a script's own handler cannot put something else in its place.
unavailable <- function(why) {
  stop(structure(class = c("unavailable", "condition"), list(message = why, call = NULL)))
}

head_of <- function(code) if (is.call(code)) sub("^.*::", "", deparse(code[[1]])[1]) else ""
parts_of <- function(code) Filter(function(part) !identical(part, quote(expr = )), as.list(code))

makes_a_fit <- function(code) {
  text <- deparse(code)
  any(grepl(script$fit_calls, text, perl = TRUE)) || any(all.names(code) %in% script$fitters)
}

# Guard each statement of every block that leads to a fit. A `tolerant` guard takes any error, and
# the failure of a `result` is also that of the statement that wanted it.
with_guards <- function(code, place, tolerant, result = FALSE) {
  head <- head_of(code)
  if (!is.call(code) || head %in% QUOTING || !makes_a_fit(code)) return(code)
  if (head == "function") {
    code[[3]] <- with_guards(if (head_of(code[[3]]) == "{") code[[3]] else call("{", code[[3]]), place, FALSE, TRUE)
  } else if (head == "{") {
    lines <- vapply(attr(code, "srcref"), function(each) each[[1]], 0)
    for (at in seq_along(code)[-1]) {
      if (length(lines)) place$line <- lines[at]
      code[[at]] <- guard(code[[at]], place, tolerant, result && at == length(code))
    }
  } else {
    flow <- head %in% c("for", "while", "repeat", "if")
    wanted <- if (head == "if") result else !flow
    for (at in seq_along(code)[-1]) {
      if (is.call(code[[at]])) code[[at]] <- with_guards(code[[at]], place, tolerant && flow, wanted)
    }
  }
  code
}

guard <- function(statement, place, tolerant, result = FALSE) {
  if (head_of(statement) %in% ASSIGNMENTS && head_of(statement[[3]]) == "function" && makes_a_fit(statement)) {
    script$fitters <- c(script$fitters, deparse(statement[[2]]))
  }
  inner <- with_guards(statement, place, tolerant, result)
  jumps <- intersect(all.names(statement), c("break", "next", "return"))
  if (any(jumps != "return") && !head_of(statement) %in% c("for", "while", "repeat")) return(inner)
  as.call(list(guarded, inner, call("quote", statement), place, tolerant, result, "return" %in% jumps))
}

guarded <- function(value, statement, place, tolerant, result, returns) {
  env <- parent.frame()
  outer <- script$frame
  frame <- script$frame <- list2env(list(place = place))
  on.exit(script$frame <- outer)
  calls <- script$ask$calls()
  attempt <- function() tryCatch({ value; frame$lost }, unavailable = conditionMessage)
  fail <- function(error) script$ask$fail(place, conditionMessage(error))
  why <- if (tolerant) tryCatch(attempt(), error = fail) else attempt()
  if (is.null(why)) return(value)
  spoil(statement, env, why)
  defines <- head_of(statement) %in% ASSIGNMENTS && head_of(statement[[3]]) == "function"
  if (script$ask$calls() == calls && !defines && makes_a_fit(statement)) script$ask$refuse(place, why)
  if (returns && !tolerant) unavailable(why)
  if (result) outer$lost <- why
  NULL
}

# The variables that a statement would set or change.
targets_of <- function(code, operators = ASSIGNMENTS) {
  if (!is.call(code)) return(character())
  head <- head_of(code)
  if (head == "function") operators <- "<<-"
  changes <- head %in% c(operators, "assign", "set", "setnames", "setDT", "setorder") ||
    (head == "[" && ":=" %in% all.names(code)) # data.table changes its tables in place
  here <- if (changes && length(code) > 1) if (is.character(code[[2]])) code[[2]] else all.vars(code[[2]])[1]
  unique(stats::na.omit(c(here, unlist(lapply(parts_of(code)[-1], targets_of, operators)))))
}

spoil <- function(statement, env, why) {
  value_of <- function(name) tryCatch(get0(name, env), unavailable = function(e) NULL)
  used <- sapply(all.names(statement), value_of, simplify = FALSE)
  own <- Filter(function(value) is.function(value) && identical(environment(value), globalenv()), used)
  shared <- unlist(lapply(c(statement, lapply(own, body)), targets_of, "<<-"))
  for (name in setdiff(targets_of(statement), shared)) lose(name, env, why)
  for (name in shared) lose(name, globalenv(), why)
  text <- paste(deparse(statement), collapse = " ")
  if (grepl("\\$(set|reset|simulate|add|remove|replace)\\w*\\(", text) || length(targets_of(statement))) {
    receiver <- if (is.call(statement)) all.vars(statement[[1]])[1]
    changed <- Filter(is.environment, used[c(targets_of(statement), receiver)])
    if (grepl("etData\\(", text)) changed <- lapply(script$models, `[[`, "model")
    script$damaged <- c(script$damaged, lapply(changed, list, why))
  }
  if (sink.number() > 0 || grepl("write|save|\\bcat\\(|dump|dput|sink|export", text)) {
    literals <- gsub('"', "", regmatches(text, gregexpr('"[^"]*"', text))[[1]])
    named <- unlist(Filter(function(value) is.character(value) && length(value) == 1, used))
    open <- showConnections()
    script$ask$spoil(c("", literals, named, open[open[, "can write"] == "yes", "description"]), why)
  }
}

# Any use of the variable fails, until it is set again. One that hides a function is only removed.
lose <- function(name, env, why) {
  suppressWarnings(rm(list = name, envir = env))
  if (exists(name, parent.env(globalenv()), mode = "function")) return()
  makeActiveBinding(name, function(value) {
    if (missing(value)) unavailable(why)
    rm(list = name, envir = env)
    assign(name, value, envir = env)
  }, env)
}

# Run a file as far as it parses.
run_file <- function(path, env = globalenv()) {
  lines <- script$ask$code(path)
  place <- list(file = script$ask$real(path), line = 1)
  whole <- length(lines)
  repeat {
    code <- tryCatch(parse(text = lines, keep.source = TRUE), error = conditionMessage)
    if (is.expression(code)) break
    place$line <- min(length(lines), suppressWarnings(as.numeric(sub("^<text>:(\\d+):.*", "\\1", code))), na.rm = TRUE)
    if (length(lines) == whole) script$ask$fail(place, sub("^<text>:\\d+:\\d+: ([^\n]*).*", "\\1", code))
    lines <- lines[seq_len(place$line - 1)]
  }
  if (length(code)) note_code(code)
  for (at in seq_along(code)) {
    place$line <- attr(code, "srcref")[[at]][[1]]
    eval(guard(code[[at]], place, TRUE), env)
  }
}

# `ask` holds the recorder's functions. Returns whether the script drew random numbers.
run_script <- function(path, arguments, salt, fit_calls, ask) {
  arguments <- as.character(arguments)
  list2env(mget(c("path", "arguments", "salt", "fit_calls", "ask")), script)
  compiler::enableJIT(0)
  surround()
  set.seed(salt)
  script$seed <- globalenv()$.Random.seed
  tryCatch(run_file(path), quitting = identity)
  if (!ask$calls()) take_unfitted()
  isTRUE(script$drew)
}
