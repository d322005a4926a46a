# Writes the small, simulated files that tests/test_read_labelled.py reads. Run it in this folder.
library(haven)

survey <- data.frame(
  visits = c(0, 2, 1, 5, 3, 0),
  health = labelled(c(3, 1, 2, 10, NA, 1), c(Poor = 1, Fair = 2, Good = 3, Excellent = 10),
                    label = "General health"),
  days = labelled(c(88, 2, 30, 99, 5, 88), c(None = 88, Refused = 99), label = "Unhealthy days"),
  town = c("Ayr", "None", "NA", "Ayr", "", "Zürich"),
  seen = as.Date("2024-01-31") + c(0:4, NA)
)
attr(survey$visits, "label") <- "Visits to a doctor"

write_dta(survey, "survey.dta")
write_sav(survey, "survey.sav")
saveRDS(tibble::as_tibble(survey), "survey.rds")
write_xpt(zap_labels(survey), "survey.xpt", version = 5)
write_sas(zap_labels(survey), "survey.sas7bdat")

saveRDS(data.frame(
  n = c(1L, NA, 3L),
  dose = factor(c("low", "high", NA), c("low", "high")),
  grade = ordered(c("b", "a", "b"), c("b", "a")),
  ill = c(TRUE, NA, FALSE),
  note = c("x", NA, "y"),
  row.names = c("Ayr", "Bath", "Cork")
), "base.rds")
saveRDS(1:3, "vector.rds")
