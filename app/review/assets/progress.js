// When to stop, and the training that runs behind the review.
function describeRemaining({ remaining, risky, left, needed, sampled, recent: [reviews, finds] }) {
  if (!left) return make("p", { className: "headline" }, "Every account has a verdict or a label.");
  if (!remaining) {
    return [
      make("p", { className: "headline" }, "Too early to say."),
      make("p", {}, `A first estimate needs ${counted(needed, "more verdict")} from the unfiltered queue. It rests on the random checks that are mixed into that queue.`),
    ];
  }
  const found = (more) => percent(risky / Math.max(risky + more, 1));
  return [
    make("p", { className: "headline" }, `About ${whole(remaining.likely)}, probably between ${whole(remaining.low)} and ${whole(remaining.high)}.`),
    risky > 0 && make("p", {}, "So you have found about ", make("b", {}, found(remaining.likely)), " of the risky accounts, and probably at least ", make("b", {}, found(remaining.high)), "."),
    make("p", {}, `Your last ${counted(reviews, "verdict")} found ${whole(finds)}. Stop when the share found is enough for you, or when further finds cost too many reviews.`),
    quiet(`The 95% interval rests on ${counted(sampled, "random check")} and on recent verdicts. It holds if you give a verdict on every account that you open from the queue, safe ones too.`),
  ];
}

let unlearned = 0;

VIEWS.progress = async () => {
  const progress = await ask("progress"), { reviews, finds } = progress.curve;
  unlearned = progress.unlearned;
  fill(byId("tally"), [["reviewed", progress.reviewed], ["found risky", progress.found], ["not reviewed", progress.left]]
    .map(([name, count]) => make("div", {}, make("b", {}, whole(count)), name)));
  fill(byId("remaining"), describeRemaining(progress));
  Object.assign(byId("finds"), { role: "img", ariaLabel: `${whole(progress.found)} finds in ${counted(progress.reviewed, "review")}` });
  const upTo = (most) => ({ range: [0, Math.max(most * 1.05, 5)] });
  await Promise.all([lookAtTraining(), chart(byId("finds"), [{ x: reviews, y: finds, mode: "lines", line: { width: 3 }, hovertemplate: "%{y} found in %{x} reviews<extra></extra>" }],
    { height: 260, xaxis: axis("accounts reviewed", upTo(progress.reviewed)), yaxis: axis("found risky", upTo(progress.found)) })]);
};

// This also renews the reviewer's hold on what they have open.
async function lookAtTraining(request = ask("status")) {
  const { version, training, stages, problem, trains } = await request;
  fill(byId("problem"), "The results could not be brought up to date: ", problem).hidden = !problem;
  byId("retrain").hidden = !trains;
  byId("retrain").disabled = training;
  byId("training").textContent = training ? `The flow is running, and has finished ${counted(stages, "stage")}. You can go on reviewing.`
    : `The queue learns from each verdict at once. ${trains ? `The full model has yet to learn from ${counted(unlearned, "label")}, and retrains by itself as they add up.` : "These results come from a saved model or a schedule, so the app does not retrain."}`;
  // The views of the whole network came with the page. They are loaded anew when no work is in the way.
  if (version && version !== DATA.live.version && !["queue", "posts", "rings"].includes(here().view)) location.reload();
}

byId("retrain").onclick = () => attempt(() => lookAtTraining(ask("retrain", {}, {})));
setInterval(() => lookAtTraining().catch(() => {}), 4000);
