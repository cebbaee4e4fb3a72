# Call a user's loader with those of the `offered` arguments that it takes.
call_loader <- function(path, name, offered) {
  source_model(path)
  loader <- get0(name, globalenv(), mode = "function", inherits = FALSE)
  if (is.null(loader)) stop(path, " defines no function '", name, "'.", call. = FALSE)
  takes <- intersect(c("file", "folder"), names(formals(loader)))
  values <- do.call(loader, sapply(takes, function(each) offered[[each]], simplify = FALSE))
  if (!is.list(values) || is.null(names(values))) stop("It must return a named list.", call. = FALSE)
  if (is.data.frame(values) && is.null(values[["N"]])) values <- c(values, N = nrow(values))
  list(numbers = numbers_of(values), labels = Filter(is.character, values))
}
