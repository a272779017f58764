# Writes combat.tsv: a simulated cohort (batch, 25 genes) followed by sva::ComBat's 25 corrected columns.
set.seed(1)
batch <- rep(1:3, c(4, 7, 9))
shift <- matrix(rnorm(75, 0, 0.8), 25)[, batch]
scale <- matrix(exp(rnorm(75, 0, 0.3)), 25)[, batch]
x <- round(rnorm(25, 8, 1.5) + shift + scale * rnorm(500, 0, 0.5), 3)
table <- cbind(batch, t(x), round(t(sva::ComBat(x, batch)), 5))
write.table(table, "combat.tsv", sep = "\t", row.names = FALSE, col.names = FALSE)
