# Time R's fits of one CSV file: Rscript peers.R FILE FORMULA ZERO TASK
# Prints one line for each peer that is installed: its name, seconds and first slope.
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])
count <- paste(arguments[2], "+ offset(log(years))")
one_part <- as.formula(count)
two_parts <- as.formula(paste(count, sub("~", "|", arguments[3])))

tmb <- function(family) function() {
  coef(summary(glmmTMB::glmmTMB(one_part, data, family = family())))$cond
}
out_of_month <- update(as.formula(arguments[2]), cbind(days, month - days) ~ .)
pscl_fit <- function(name, dist) function() {
  coef(summary(getExportedValue("pscl", name)(two_parts, data, dist = dist)))$count
}
peers <- switch(arguments[4],
  poisson = list("stats::glm" = function() coef(summary(glm(one_part, poisson, data)))),
  quasipoisson = list("stats::glm" = function() coef(summary(glm(one_part, quasipoisson, data)))),
  profile = list("MASS::confint" = function() {
    model <- glm(one_part, poisson, data)
    cbind(coef(model), suppressMessages(confint(model)))
  }),
  robust = list("sandwich::HC2" = function() {
    model <- glm(one_part, poisson, data)
    cbind(coef(model), sqrt(diag(sandwich::vcovHC(model, "HC2"))))
  }),
  cluster = list("clubSandwich::CR2" = function() {
    model <- glm(one_part, poisson, data)
    cbind(coef(model), clubSandwich::coef_test(model, "CR2", cluster = data$site)$p_Satt)
  }),
  negbin = list("MASS::glm.nb" = function() coef(summary(MASS::glm.nb(one_part, data)))),
  negbin1 = list("glmmTMB::glmmTMB" = tmb(function() glmmTMB::nbinom1())),
  binomial = list("stats::glm" = function() coef(summary(glm(out_of_month, binomial, data)))),
  betabinomial = list("glmmTMB::glmmTMB" = function() {
    coef(summary(glmmTMB::glmmTMB(out_of_month, data, family = glmmTMB::betabinomial())))$cond
  }),
  genpoisson = list("glmmTMB::glmmTMB" = tmb(function() glmmTMB::genpois())),
  zip = list("pscl::zeroinfl" = pscl_fit("zeroinfl", "poisson")),
  zinb = list("pscl::zeroinfl" = pscl_fit("zeroinfl", "negbin")),
  hurdle_poisson = list("pscl::hurdle" = pscl_fit("hurdle", "poisson")),
  hurdle_negbin = list("pscl::hurdle" = pscl_fit("hurdle", "negbin")),
  truncated_poisson = list("glmmTMB::glmmTMB" = tmb(function() glmmTMB::truncated_poisson())),
  truncated_negbin = list("glmmTMB::glmmTMB" = tmb(function() glmmTMB::truncated_nbinom2()))
)

# Its degrees of freedom set every cluster against every other, which takes too long past this.
if (arguments[4] == "cluster" && nrow(data) > 20000) peers <- list()
# glmmTMB is then over ten times slower than statsmodels.
if (arguments[4] %in% c("negbin1", "genpoisson") && nrow(data) > 20000) peers <- list()

for (name in names(peers)) {
  if (!suppressWarnings(requireNamespace(sub("::.*", "", name), quietly = TRUE))) next
  times <- c()
  while (length(times) < 15 && sum(times) < 1) {
    start <- Sys.time()
    table <- suppressWarnings(peers[[name]]())
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  cat(name, median(if (length(times) > 1) times[-1] else times), table["age", 1], "\n")
}
