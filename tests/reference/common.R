# Shared by the scripts that make the reference values.
#
# R's fitting functions stop a few digits short of the maximum, and pscl's Hessian is coarse. So
# `best_fit` takes the best answer of several, and finishes it with Newton steps on the likelihood
# below, which it first checks against the likelihood that the winning function reported.
# Parameters are ordered: count coefficients, zero coefficients, log theta (log alpha for negbin1).

suppressPackageStartupMessages({
  library(MASS); library(splines); library(pscl); library(glmmTMB)
  library(sandwich); library(numDeriv); library(jsonlite)
})
invisible(Sys.setlocale("LC_COLLATE", "C"))

FAMILIES <- c("poisson", "quasipoisson", "negbin", "negbin1", "zip", "zinb", "hurdle_poisson",
              "hurdle_negbin", "truncated_poisson", "truncated_negbin")
TIGHT <- glm.control(epsilon = 1e-13, maxit = 200)
POISSON_LIMIT <- c(negbin = "poisson", negbin1 = "poisson", zinb = "zip",
                   hurdle_negbin = "hurdle_poisson", truncated_negbin = "truncated_poisson")

C <- function(x) factor(x)
is_glm <- function(family) family %in% c("poisson", "quasipoisson")
is_inflated <- function(family) family %in% c("zip", "zinb")
is_hurdle <- function(family) startsWith(family, "hurdle")
is_truncated <- function(family) startsWith(family, "truncated")
has_zero <- function(family) is_inflated(family) || is_hurdle(family)
has_dispersion <- function(family) family %in% names(POISSON_LIMIT)
attempt <- function(x) tryCatch(suppressMessages(suppressWarnings(x)), error = function(e) NULL)
read_table <- function(path) read.csv(path, stringsAsFactors = TRUE)
arr <- function(x) I(as.vector(x))  # stays a JSON array when it has one element
save_json <- function(x, path) {
  write_json(x, path, auto_unbox = TRUE, digits = I(12), pretty = TRUE, na = "null", null = "null")
}

make_design <- function(formula, data, family, zero = NULL) {
  frame <- model.frame(as.formula(formula), data, na.action = na.fail)
  offset <- model.offset(frame)
  list(family = family, y = as.vector(model.response(frame)), X = model.matrix(terms(frame), frame),
       Z = if (has_zero(family)) model.matrix(as.formula(zero), data) else matrix(0, nrow(frame), 0),
       offset = if (is.null(offset)) numeric(nrow(frame)) else offset)
}

predictors <- function(par, d) {
  p <- ncol(d$X)
  list(mu = as.vector(exp(d$X %*% par[seq_len(p)] + d$offset)),
       zeta = as.vector(d$Z %*% par[p + seq_len(ncol(d$Z))]),
       size = unname(exp(par[length(par)])))
}

# Columns: log density, its derivative in log mu, its derivative in the log dispersion parameter.
kernel <- function(y, mu, size, family) {
  if (!has_dispersion(family)) return(cbind(dpois(y, mu, log = TRUE), y - mu, 0))
  if (family == "negbin1") {
    r <- mu / size
    slope <- r * (digamma(y + r) - digamma(r) - log1p(size))
    return(cbind(dnbinom(y, size = r, mu = mu, log = TRUE), slope, (y - mu) / (1 + size) - slope))
  }
  cbind(dnbinom(y, size = size, mu = mu, log = TRUE), size * (y - mu) / (size + mu),
        size * (digamma(y + size) - digamma(size) - log1p(mu / size) + (mu - y) / (size + mu)))
}

# The same three columns for the whole model, and the derivative in the zero part's predictor.
row_terms <- function(par, d, y = d$y) {
  m <- predictors(par, d)
  k <- cbind(kernel(y, m$mu, m$size, d$family), 0)
  zero <- y == 0
  if (is_inflated(d$family)) {
    structural <- ifelse(zero, plogis(m$zeta - k[, 1]), 0)
    k[, 1] <- plogis(-m$zeta, log.p = TRUE) +
      ifelse(zero, pmax(m$zeta, k[, 1]) + log1p(exp(-abs(m$zeta - k[, 1]))), k[, 1])
    k[, 2:3] <- k[, 2:3] * (1 - structural)
    k[, 4] <- structural - plogis(m$zeta)
  } else if (is_hurdle(d$family) || is_truncated(d$family)) {
    k0 <- kernel(0 * y, m$mu, m$size, d$family)
    k[, 1] <- k[, 1] - log(-expm1(k0[, 1]))
    k[, 2:3] <- k[, 2:3] + k0[, 2:3] / expm1(-k0[, 1])
    k[zero, ] <- 0
    if (is_hurdle(d$family)) {
      k[, 1] <- k[, 1] + plogis(ifelse(zero, -m$zeta, m$zeta), log.p = TRUE)
      k[, 4] <- (!zero) - plogis(m$zeta)
    } else k[zero, 1] <- -Inf
  }
  k
}
loglik <- function(par, d) sum(row_terms(par, d)[, 1])
score <- function(par, d) {
  k <- row_terms(par, d)
  c(crossprod(d$X, k[, 2]), crossprod(d$Z, k[, 4]), if (has_dispersion(d$family)) sum(k[, 3]))
}
information <- function(par, d, free = seq_along(par), r = 2) {
  H <- jacobian(function(h) score(replace(par, free, par[free] + h), d)[free], numeric(length(free)),
                method.args = list(eps = 1e-4, r = r))
  -(H + t(H)) / 2
}

newton <- function(par, d, free = seq_along(par), steps = 40) {
  for (i in seq_len(steps)) {
    e <- attempt(eigen(information(par, d, free), symmetric = TRUE))
    if (is.null(e)) break
    step <- e$vectors %*% (crossprod(e$vectors, score(par, d)[free]) / pmax(abs(e$values), 1e-9))
    step <- step / max(1, max(abs(step)) / 3)
    now <- loglik(par, d)
    moved <- FALSE
    for (shrink in 2^-(0:20)) {
      new <- replace(par, free, par[free] + shrink * step)
      moved <- isTRUE(attempt(loglik(new, d)) >= now - 1e-13 * abs(now))
      if (moved) break
    }
    if (!moved) break
    par <- new
    if (max(abs(step)) < 1e-9) break
    if (has_dispersion(d$family) && abs(par[length(par)]) > 17) break
  }
  par
}

# The design on orthogonal columns of unit mean square, and the matrix that maps parameters back.
orthogonalise <- function(d) {
  back <- diag(ncol(d$X) + ncol(d$Z) + has_dispersion(d$family))
  at <- 0
  for (part in c("X", "Z")) if (ncol(d[[part]])) {
    q <- qr(d[[part]], tol = 1e-11)
    stopifnot(q$rank == ncol(d[[part]]))
    i <- at + seq_len(q$rank)
    back[i, i] <- backsolve(qr.R(q), diag(q$rank)) * sqrt(length(d$y))
    d[[part]] <- qr.Q(q) * sqrt(length(d$y))
    at <- at + q$rank
  }
  list(design = d, back = back)
}

# What a user of R would run: default settings, the formula as typed.
usual_fit <- function(formula, data, family, zero = NULL, tight = FALSE) {
  f <- as.formula(formula)
  control <- if (tight) TIGHT else glm.control()
  if (is_glm(family)) return(do.call("glm", list(f, family, data, control = control)))
  if (family == "negbin") return(do.call("glm.nb", list(f, data, control = control)))
  if (!has_zero(family)) return(tmb_fit(formula, data, family))
  two <- as.formula(paste(formula, "|", sub("~", "", zero)))
  args <- list(two, data, dist = if (has_dispersion(family)) "negbin" else "poisson")
  if (tight) args <- c(args, reltol = 1e-15)
  do.call(if (is_inflated(family)) "zeroinfl" else "hurdle", args)
}
tmb_fit <- function(formula, data, family, zero = NULL, ...) {
  distribution <- switch(family, negbin = , zinb = nbinom2(), negbin1 = nbinom1(), zip = poisson(),
                         hurdle_poisson = , truncated_poisson = truncated_poisson(), truncated_nbinom2())
  glmmTMB(as.formula(formula), data, distribution,
          ziformula = as.formula(if (has_zero(family)) zero else "~ 0"), ...)
}
engine_result <- function(m, family) {
  if (is.null(m)) return(NULL)
  if (inherits(m, "glmmTMB")) {
    par <- m$fit$par
    if (is_hurdle(family)) par <- ifelse(names(par) == "betazi", -par, par)  # glmmTMB models P(0)
    return(list(engine = "glmmTMB", par = unname(par), llf = -m$fit$objective))
  }
  list(engine = if (inherits(m, "negbin")) "glm.nb" else if (inherits(m, "glm")) "glm" else "pscl",
       par = unname(c(coef(m), if (has_dispersion(family)) log(m$theta))), llf = as.numeric(logLik(m)))
}

best_fit <- function(formula, data, family, zero = NULL) {
  d <- make_design(formula, data, family, zero)
  o <- orthogonalise(d)
  od <- o$design
  likelihood <- if (is_glm(family)) "poisson" else family
  flat <- data.frame(y = od$y, off = od$offset)
  flat$X <- od$X
  if (has_zero(family)) flat$Z <- od$Z
  f <- "y ~ 0 + X + offset(off)"
  usual <- engine_result(attempt(usual_fit(formula, data, likelihood, zero)), family)
  if (!is.null(usual)) usual$par <- solve(o$back, usual$par, tol = 0)
  found <- list(
    usual,
    if (likelihood %in% c("poisson", "negbin") || has_zero(family))
      engine_result(attempt(usual_fit(f, flat, likelihood, "~ 0 + Z", tight = TRUE)), family),
    if (!is_glm(family)) engine_result(attempt(tmb_fit(f, flat, family, "~ 0 + Z", se = FALSE,
      control = glmmTMBControl(optCtrl = list(iter.max = 1000, eval.max = 1500), parallel = 1))), family))
  found <- Filter(function(x) !is.null(x) && isTRUE(is.finite(attempt(loglik(x$par, od)))), found)
  best <- found[[which.max(sapply(found, function(x) loglik(x$par, od)))]]
  par <- newton(best$par, od)
  llf <- loglik(par, od)
  info <- information(par, od, r = 4)
  inverse <- attempt(solve(info))
  why <- NULL
  if (is.null(inverse) || min(eigen(info, symmetric = TRUE)$values) < 1e-4 ||
      max(abs(inverse %*% score(par, od))) > 1e-5) why <- "infinite estimates"
  if (has_dispersion(family)) {
    towards_poisson <- par[length(par)] * if (family == "negbin1") -1 else 1
    if (towards_poisson < -10) why <- "theta is zero"
    if (towards_poisson > 13 || (towards_poisson > 9 && !is.null(why))) {
      # The negative binomial density loses its digits out here; the limit itself is exact.
      limit <- best_fit(formula, data, POISSON_LIMIT[[family]], zero)
      limit$why <- paste(c("no overdispersion", limit$why), collapse = "; ")
      limit$size <- if (family == "negbin1") 0 else Inf
      limit$default_llf <- usual$llf
      return(limit)
    }
  }
  if (is.null(why)) stopifnot(abs(loglik(best$par, od) - best$llf) < 1e-5)
  if (is.null(inverse)) inverse <- info * NA
  full <- as.vector(o$back %*% par)
  vcov <- o$back %*% inverse %*% t(o$back)
  se <- suppressWarnings(sqrt(diag(vcov)))
  size <- if (has_dispersion(family)) exp(par[length(par)])
  if (family == "negbin") {  # as glm.nb: expected information, theta fixed
    mu <- predictors(par, od)$mu
    i <- seq_len(ncol(d$X))
    root <- backsolve(qr.R(qr(od$X * sqrt(mu / (1 + mu / size)), tol = 0)), diag(length(i)))
    se[i] <- sqrt(rowSums((o$back[i, i] %*% root)^2))
  }
  list(design = d, orthogonal = o, par = full, vcov = vcov, se = se, llf = llf, size = size, why = why,
       engine = best$engine, engine_llf = best$llf, default_llf = usual$llf)
}

# One entry in the format of r_fits.json.
fit_entry <- function(name, data, formula, family, zero = NULL) {
  if (!has_zero(family)) zero <- NULL else if (is.null(zero)) zero <- "~ 1"
  fit <- best_fit(formula, data, family, zero)
  d <- fit$design
  part <- function(M, at) {
    i <- at + seq_len(ncol(M))
    list(term = arr(colnames(M)), estimate = arr(fit$par[i]), std_error = arr(fit$se[i]))
  }
  r <- list(engine = fit$engine, nobs = length(d$y), llf = fit$llf, count = part(d$X, 0))
  if (has_zero(family)) r$zero <- part(d$Z, ncol(d$X))
  if (has_dispersion(family)) r[[if (family == "negbin1") "alpha" else "theta"]] <- fit$size
  if (is_glm(family)) {
    m <- suppressWarnings(usual_fit(formula, data, family, tight = TRUE))
    r$deviance <- deviance(m)
    r$null_deviance <- m$null.deviance
    r$pearson_dispersion <- sum(residuals(m, "pearson")^2) / df.residual(m)
    if (family == "quasipoisson") {
      r$count$std_error <- r$count$std_error * sqrt(r$pearson_dispersion)
      r$llf <- fit$default_llf <- fit$engine_llf <- NA
    }
    if (is.null(fit$why)) {
      Q <- fit$orthogonal$design$X
      influence <- (Q * (d$y - fitted(m))) %*% solve(crossprod(Q * sqrt(fitted(m))))
      r$count$robust_se_hc0 <- arr(sqrt(colSums((influence %*% t(fit$orthogonal$back))^2)))
    }
  }
  entry <- list(id = paste0(name, "/", family), data = name, formula = formula, family = family)
  entry$zero <- zero
  entry$r <- r
  entry$r_default_llf <- if (is.null(fit$default_llf)) NA else fit$default_llf
  entry$r_engine_llf <- fit$engine_llf
  if (!is.null(fit$why)) entry <- c(entry, irregular = TRUE, why = fit$why)
  entry
}

number_ids <- function(entries) {
  ids <- sapply(entries, `[[`, "id")
  repeats <- ave(seq_along(ids), ids, FUN = seq_along)
  for (i in which(repeats > 1)) entries[[i]]$id <- paste0(ids[i], "#", repeats[i])
  entries
}

package_data <- function(name, package) {
  e <- new.env()
  data(list = name, package = package, envir = e)
  d <- as.data.frame(e[[name]])
  setNames(d, gsub(".", "_", names(d), fixed = TRUE))
}
