// The screens. Every text goes through `createElement`, which never reads it as HTML.
"use strict";

const { settings } = SURVEY;
const main = document.querySelector("main");
const progress = document.querySelector("progress");
// A blank between screens, so that a double click does not answer the next one.
const GAP_MS = 350;
// By default, a browser infers the direction from a text's first letter, which may be that of a foreign name.
const dir = /^(ar|ckb|dv|fa|he|ps|sd|ug|ur|yi)\b/.test(settings.language) ? "rtl" : "auto";

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function createParagraphs(text) {
  return text
    .trim()
    .split(/\n\s*\n/)
    .map((part) => createElement("p", { dir }, part));
}

function createScreen(...children) {
  return createElement("div", { className: "screen", tabIndex: -1 }, ...children);
}

function focusScreen() {
  window.scrollTo(0, 0);
  main.querySelector(".screen").focus({ preventScroll: true });
}

function createButtonTrial(content, labels, onAnswer) {
  return {
    type: jsPsychHtmlButtonResponse,
    stimulus: createScreen(...content).outerHTML,
    choices: labels,
    button_layout: "flex",
    button_html: (label) => createElement("button", { type: "button" }, label).outerHTML,
    post_trial_gap: GAP_MS,
    on_load: focusScreen,
    on_finish: ({ response, rt }) => onAnswer(response, rt),
  };
}

function createRatingTrial(session, step, index) {
  const scenario = SURVEY.scenarios[step.scenario];
  const { setting, critical } = scenario ?? { critical: settings.check.replaceAll("{rating}", step.asked) };
  const context = setting ? setting + SURVEY.separators[step.scenario] : "";
  const text = createElement("p", { className: "scenario", dir }, context);
  text.append(createElement("strong", {}, critical));
  const { points } = Session;
  const labelled = points.filter((point) => settings.scale[point]);
  const legend = labelled.map((point) => createElement("span", { dir }, `${point} = ${settings.scale[point]}`));
  const record = (choice, rt_ms) =>
    session.update({ answers: [...session.state.answers, { rating: points[choice], rt_ms }] });
  return {
    ...createButtonTrial([text, ...createParagraphs(settings.question)], points.map(String), record),
    button_html: (point) => {
      const ariaLabel = settings.scale[point] ? `${point}, ${settings.scale[point]}` : point;
      return createElement("button", { type: "button", className: "point", value: point, ariaLabel }, point).outerHTML;
    },
    prompt: createElement("div", { className: "legend" }, ...legend).outerHTML,
    on_start: () => Object.assign(progress, { hidden: false, max: session.state.steps.length, value: index }),
  };
}

function rateByKey(event) {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // The first key of 10 or -1 must not count as a rating.
  if (Session.points.some((point) => point < 0 || point > 9)) return;
  const digit = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key; // whatever the keyboard prints there
  [...main.querySelectorAll(".point")].find((button) => button.value === digit)?.click();
}

// The screens that this participant has not yet been through.
function listRemainingTrials(session) {
  const { started, finished, steps, answers } = session.state;
  const consent = createButtonTrial(
    [createElement("h1", { dir }, settings.title), ...createParagraphs(settings.consent)],
    [settings.consent_button],
    () => session.update({ started: Date.now() }),
  );
  const instructions = createButtonTrial(createParagraphs(settings.instructions), [settings.start_button], () => {});
  const native = {
    ...createButtonTrial(createParagraphs(settings.native_question), [settings.answer_yes, settings.answer_no], (choice) =>
      session.update({ native: choice === 0, finished: Date.now() }),
    ),
    post_trial_gap: 0,
    on_start: () => (progress.hidden = true),
  };
  return [
    ...(started ? [] : [consent]),
    ...(answers.length ? [] : [instructions]),
    ...steps.map((step, index) => createRatingTrial(session, step, index)).slice(answers.length),
    ...(finished ? [] : [native]),
  ];
}

function showScreen(...content) {
  main.replaceChildren(createScreen(...content));
  focusScreen();
}

async function finishSurvey(session) {
  if (session.isStale) return;
  const result = session.serializeResult();
  const link = settings.completion_link?.replaceAll("{id}", encodeURIComponent(session.id ?? ""));
  const completionButtons = link ? [createElement("a", { href: link, className: "button" }, settings.completion_button)] : [];
  // The same person may come back by a link to another copy of this survey.
  const destination = JSON.stringify([location.pathname, settings.post_to]);
  if (session.state.sentTo !== destination) {
    showScreen(...createParagraphs(settings.saving));
    const confirmUnload = (event) => event.preventDefault();
    window.addEventListener("beforeunload", confirmUnload);
    const isSent = await sendResult(result);
    window.removeEventListener("beforeunload", confirmUnload);
    if (isSent) session.update({ sentTo: destination });
    if (session.isStale) return;
  }
  if (session.state.sentTo === destination) {
    showScreen(...createParagraphs(settings.saved), ...completionButtons);
    if (window.jatos) link ? jatos.endStudyAndRedirect(link) : jatos.endStudy();
    return;
  }
  const save = () => downloadResult(result, `ratings-${session.state.token}.json`);
  const copy = createElement("textarea", { readOnly: true, value: result, ariaLabel: settings.copy_instead });
  copy.onfocus = () => copy.select();
  showScreen(
    ...createParagraphs(settings.not_sent),
    createElement("button", { type: "button", onclick: save }, settings.download_button),
    createElement("details", {}, createElement("summary", {}, settings.copy_instead), copy),
    ...completionButtons,
  );
  save();
}

async function startSurvey(parameters) {
  document.title = settings.title;
  document.documentElement.lang = settings.language;
  document.addEventListener("keydown", rateByKey);
  const jsPsych = initJsPsych({ display_element: main });
  const named = Object.entries(parameters).map(([name, value]) => [name.toLowerCase(), value]);
  const session = new Session(Object.fromEntries(named), jsPsych.randomization);
  const trials = listRemainingTrials(session);
  if (trials.length) await jsPsych.run(trials);
  await finishSurvey(session);
}

// A platform may add its own parameters with a second question mark.
const urlParameters = Object.fromEntries(new URLSearchParams(location.search.replaceAll("?", "&")));
if (window.jatos) jatos.onLoad(() => startSurvey({ ...urlParameters, ...jatos.urlQueryParameters }));
else startSurvey(urlParameters);
