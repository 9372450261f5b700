// One participant's plan and answers, kept in the browser so that a reload resumes the session.
"use strict";

class Session {
  // The state as this tab last read or wrote it.
  #lastSavedState;

  // `parameters` are those of the link, with their names in lower case.
  constructor(parameters, randomization) {
    // A placeholder that was never filled in, such as %SURVEY_CODE%, would give everyone the same id.
    this.id = SURVEY.settings.id_parameters
      .map((name) => String(parameters[name.toLowerCase()] ?? "").trim())
      .find((value) => value && !/[%{}[\]<>\ufffd]/.test(value));
    // With no id, a session belongs to its tab, so that the next person at this computer gets their own.
    this.storage = this.id ? "localStorage" : "sessionStorage";
    const run = window.jatos?.studyResultId;
    this.key = JSON.stringify(["objectlore", SURVEY.design, this.id ?? [parameters.list, run]]);
    this.#lastSavedState = this.#readStoredState();
    this.state = JSON.parse(this.#lastSavedState) ?? this.#createState([parameters.list, run], randomization);
  }

  static get points() {
    const named = Object.keys(SURVEY.settings.scale).map(Number);
    const lowest = Math.min(...named);
    return Array.from({ length: Math.max(...named) - lowest + 1 }, (_, step) => lowest + step);
  }

  update(changes) {
    // If another tab has advanced this session, this one reloads its state.
    this.isStale ||= ![null, this.#lastSavedState].includes(this.#readStoredState());
    if (this.isStale) return location.reload();
    Object.assign(this.state, changes);
    try {
      window[this.storage].setItem(this.key, JSON.stringify(this.state));
      this.#lastSavedState = this.#readStoredState();
    } catch {
      // The browser stores nothing, so the session lasts as long as the page.
    }
  }

  // One line of ASCII, which no server's or editor's encoding can change.
  serializeResult() {
    const { participant, list, started, finished, native, steps, answers } = this.state;
    const answered = steps.map((step, index) => ({ ...step, ...answers[index], position: index + 1 }));
    const result = {
      objectlore_survey: 1,
      participant,
      list,
      started: new Date(started).toISOString(),
      seconds: Math.max(0, finished - started) / 1000,
      native,
      question: SURVEY.settings.question,
      labels: Object.entries(SURVEY.settings.scale),
      scale: [Session.points[0], Session.points.at(-1)],
      trials: answered
        .filter((step) => "scenario" in step)
        .map(({ scenario, ...answer }) => ({ ...SURVEY.scenarios[scenario], ...answer })),
      checks: answered.filter((step) => "asked" in step),
    };
    const escapeCharacter = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return JSON.stringify(result).replace(/[^ -~]/g, escapeCharacter);
  }

  #readStoredState() {
    try {
      return window[this.storage].getItem(this.key);
    } catch {
      return null;
    }
  }

  #createState(numbers, random) {
    const count = SURVEY.lists.length;
    // JATOS numbers its runs, which assigns the lists in rotation.
    const number = numbers.find((value) => /^\d{1,15}$/.test(value));
    const list = number === undefined ? random.randomInt(0, count - 1) : (Number(number) + count - 1) % count;
    const steps = random.shuffle(SURVEY.lists[list]).map((scenario) => ({ scenario }));

    // One check falls into each equal segment of the scenarios. They ask for different ratings.
    const { checks } = SURVEY.settings;
    const [segment, ratings] = [steps.length / checks, random.shuffle(Session.points)];
    for (let check = checks - 1; check >= 0; check--) {
      const index = 1 + Math.floor(segment * (check + Math.random()));
      steps.splice(index, 0, { asked: ratings[check % ratings.length] });
    }
    const token = random.randomID(12);
    return { participant: this.id ?? `anonymous-${token}`, token, list: list + 1, steps, answers: [] };
  }
}
