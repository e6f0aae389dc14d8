// Who decided what, and where reviewers disagree.
const subjectLink = (entry) => (entry.post_id ? postLink(`a post by ${entry.user_id}`, entry) : accountLink(entry.user_id));

VIEWS.team = async () => {
  const { agreement, reviewers, disputes, dispute_count, asked, latest } = await ask("team");
  fill(byId("disputes"), table(disputes, {
    About: ([first]) => subjectLink(first),
    Opinions: (opinions) => opinions.map((entry) => make("div", {}, reviewerName(entry), ": ", decisionText(entry), " ", make("bdi", { className: "quiet" }, entry.note))),
  }), dispute_count > disputes.length && quiet(`The first ${whole(disputes.length)} of ${whole(dispute_count)}.`));
  fill(byId("agreement"),
    make("p", {}, agreement ? ["Two reviewers agreed in ", make("b", {}, percent(agreement.agreed)), ` of ${counted(agreement.pairs, "pair")} of verdicts`,
      agreement.pi != null && ` (Scott's pi: ${fixed(agreement.pi)})`, "."] : "Nothing has two reviewers' verdicts yet, so agreement is not known."),
    asked > 0 && quiet(`Second opinions still wanted: ${whole(asked)}.`));
  fill(byId("reviewers"), table(reviewers, { Reviewer: reviewerName, Risky: (row) => whole(row.risky), Safe: (row) => whole(row.safe) }));
  const undo = ({ batch }) => attempt(async () => (await source.judge({ action: "undo", batch }), queue.reload(), postQueue.reload(), VIEWS.team()));
  fill(byId("latest"), table(latest, {
    About: (entry) => [subjectLink(entry), entry.count > 1 && ` and ${whole(entry.count - 1)} more`],
    Verdict: (entry) => (entry.count > 1 && !entry.reviewer ? "as in the file" : decisionText(entry)),
    Who: (entry) => [reviewerName(entry), " ", entry.undoable && link("Undo", () => undo(entry))],
    When: (entry) => when(entry.time),
    "Category and note": (entry) => [entry.category && tag(entry.category), " ", make("bdi", {}, entry.note)],
  }));
};
