// Where the scripts begin. A notebook may hold several documents, and runs this after each.

for (const root of document.querySelectorAll(".gramless:not(.scripted)")) {
  root.classList.add("scripted");
  startTables(root);
  // Only a document that has these elements comes with the scripts that draw them.
  for (const element of root.querySelectorAll(".time-plot")) startTimePlot(element);
  for (const element of root.querySelectorAll(".histograms")) startHistograms(element);
  for (const element of root.querySelectorAll(".explorer")) new Explorer(element);
}
