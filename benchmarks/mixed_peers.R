# Time one of R's mixed models: Rscript mixed_peers.R PACKAGE FILE FORMULA FAMILY
# Prints its seconds and its slope for x.
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2])
formula <- as.formula(arguments[3])
is_poisson <- arguments[4] == "poisson"
suppressMessages(library(arguments[1], character.only = TRUE))

start <- Sys.time()
table <- if (arguments[1] == "glmmTMB") {
  coef(summary(glmmTMB(formula, data, family = if (is_poisson) poisson() else nbinom2())))$cond
} else {
  coef(summary(if (is_poisson) glmer(formula, data, poisson) else glmer.nb(formula, data)))
}
cat(as.numeric(Sys.time() - start, units = "secs"), table["x", 1], "\n")
