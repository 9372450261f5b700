# A survey's settings. Your own file needs only those that you change.
# Texts are shown as typed, with their line breaks, and never as HTML.

items: null  # how many a participant rates; null is all
checks: 3  # attention checks
# The lowest and the highest rating, and any between them that have a label.
scale:
  1: virtual nonsense
  7: completely sensible

post_to: null  # an address that takes each result as JSON
completion_link: null  # where a participant goes at the end; {id} stands for their id
id_parameters: [PROLIFIC_PID, participant, id, survey_code, sona_id]  # the first that the URL has is the id

language: en  # of the texts below
title: Rating short texts
consent: |
  This is a placeholder, and not a consent form. The researcher must put in their own text, as their ethics board has approved it, before anyone takes part.
consent_button: I agree to take part
instructions: |
  You will read short texts, one at a time. Rate how sensible the part in bold is, given anything that comes before it.

  Choose a number for each. Go by your own sense of the text. You cannot go back to an earlier one.
start_button: Start
question: How sensible is the part in bold?
check: This one checks that you are reading. Please choose {rating}.
native_question: Is the language of these texts your native language?
answer_yes: "Yes"
answer_no: "No"
saving: Saving your answers. Please keep this page open.
saved: Thank you. Your answers have been saved.
not_sent: |
  Thank you. Your answers have not been sent, so they have been downloaded as a file.

  Please give that file to the researcher. Without it, your answers cannot be used.
download_button: Download the file again
copy_instead: No file? Copy this text and send it instead
completion_button: Finish
