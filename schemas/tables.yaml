# Every table of a lake. Each also has `run_id` as its first column, key and partition.
# A column is [type, comment]. `format` rises when a release can no longer read or extend the tables as they are.
format: 3

shared:
  - &candidate_id [string, "The applicant's id as typed, or a digest of the row"]
  - &source_file [string, "The file or table that the row came from"]
  - &row_number [bigint, "The line, sheet row or record in that file, from 1; null for a catalog table"]
  - &occupation [string, "The job family"]
  - &pool [string, "The list of people ranked together, within the occupation"]
  - &method [string, "The method's name in the configuration"]
  - &split [int, "The split, from 1; split 0 holds nothing out and gives the models that score uses"]
  - &attribute [string, "A sensitive attribute, a pair of them, or the intersection of all"]
  - &k [int, "How many count as the top"]
  - &rank [int, "The place in the pool, from 1"]
  - &predicted_score [double, "The score in points, before any re-ranking; comparable within an occupation only"]
  - &withheld [boolean, "True if the figures are null because they rest on fewer than 5 people, or would give such a figure away"]
  - &too_small [boolean, "True if the figures are null because too few people are behind them"]
  - &noise [double, "In an audit's open table, the standard deviation of the noise in applicants; that in selected is smaller. Null where the counts are exact"]
  - &raw
    job: ingest
    access: sensitive
    keys: [source_file, row_number]
    columns: &raw_columns
      candidate_id: *candidate_id
      source_file: *source_file
      row_number: *row_number
      cells: ["map<string,string>", "The columns that the configuration uses; numbers and dates in one spelling"]
      problem: [string, "Why the row could not be read"]

tables:
  runs:
    comment: One row for each job of a run, with what it read and wrote
    job: all
    access: open
    keys: [job]
    columns:
      job: [string, "A job of the study, or score, audit or prune"]
      status: [string, "running, succeeded, failed, or stale after an earlier job was redone"]
      dataset: [string, "The configuration's name for the data"]
      as_of: [date, "The date of the data"]
      attribute: [string, "In a study, the attribute that defines the protected group"]
      started_at: [timestamp, "When the job last started"]
      finished_at: [timestamp, "When it ended"]
      row_counts: ["map<string,bigint>", "Rows written to each table"]
      table_versions: ["map<string,bigint>", "The Delta version of each table after the job wrote it"]
      config: [string, "The resolved configuration, as JSON"]
      seed: [bigint, "The configuration's seed"]
      inputs: ["map<string,string>", "Each input file or table, with its digest or version"]
      feature_kinds: ["map<string,string>", "How each feature was read: number, boolean, date, category, list or text"]
      reading: [string, "As JSON: how numbers and dates were read, how a second file, the joins and the documents matched, the encoder, how many rows source.where left out, what the checks on features found, the codes for unknown, and an audit's dates"]
      versions: ["map<string,string>", "The versions of fairrank and its main libraries, and the engine"]
      error: [string, "Why the job failed"]
  raw_xing_profiles:
    <<: *raw
    comment: XING profiles as read
  raw_biographies:
    <<: *raw
    comment: Biographies as read
  raw_applicants:
    <<: *raw
    comment: Applicants from a table or the generator, as read
  raw_scored:
    <<: *raw
    comment: What a scoring run read of each application. By it, ranks are replayed and late applications added
    job: score
    columns:
      <<: *raw_columns
      occupation: [string, "The job family, as typed"]
      pool: *pool
  validation_results:
    comment: What each expectation found
    job: validate, score, audit
    access: open
    keys: [expectation, column_name]
    columns:
      expectation: [string, "The Great Expectations type"]
      column_name: [string, "The column that it checks"]
      action: [string, "What a failure does: quarantine, stop or note"]
      meaning: [string, "What a failure means"]
      success: [boolean, "Whether the expectation was met"]
      checked_rows: [bigint, "Rows checked"]
      failed_rows: [bigint, "Rows that failed; null if fewer than 5 were checked"]
  quarantine:
    comment: Input rows that were not used, and why
    job: validate, score, audit
    access: personal
    keys: [source_file, row_number]
    columns:
      candidate_id: *candidate_id
      source_file: *source_file
      row_number: *row_number
      reason: [string, "Every check that the row failed"]
  candidates:
    comment: Valid applications, without sensitive attributes
    job: validate
    access: personal
    keys: [occupation, pool, candidate_id]
    columns:
      candidate_id: *candidate_id
      occupation: *occupation
      pool: *pool
      score: [double, "The past judgement; higher is better. Null where it teaches nothing"]
      unjudged: [string, "Why the score is null: undecided, withdrawn, unread, or open for the rest of a pool that is still open"]
      date: [double, "The application's date, as days since 1970"]
      given: [double, "The existing score in source.given"]
      features: ["map<string,double>", "Numbers, booleans as 0 or 1, dates as days since 1970, and how well the job is met; null where missing"]
      eligible: [boolean, "Whether it meets all of source.requires; null if that is not confirmed, or there are none"]
      criteria: ["map<string,double>", "The columns in source.criteria; null where missing. Nothing learns from them"]
      categories: ["map<string,string>", "Categorical features, in lower case; null where missing"]
  texts:
    comment: The list and text features of each judged application. A résumé shows who wrote it
    job: validate
    access: sensitive
    keys: [occupation, pool, candidate_id]
    columns:
      candidate_id: *candidate_id
      occupation: *occupation
      pool: *pool
      texts: ["map<string,string>", "Text as typed, and a list's items in lower case and in order; null where missing"]
  evidence:
    comment: Whether each application meets each requirement of its job. A quote can show who wrote it
    job: validate, score
    access: sensitive
    keys: [occupation, pool, candidate_id, requirement]
    columns:
      candidate_id: *candidate_id
      source_file: *source_file
      row_number: *row_number
      occupation: *occupation
      pool: *pool
      column_name: &column_name [string, "The job's column that asks for it; skills wins over description"]
      requirement: &requirement [string, "A skill, a minimum, a title, or a line of the description"]
      required: &required [boolean, "False if it is only preferred, or is a duty or the title"]
      met: [boolean, "Null if the application has no text or value to tell by"]
      credit: [double, "From 0 to 1. A minimum, a title or a long line can be met in part"]
      quote: [string, "The words of the application that earned the credit"]
      feature: &job_feature [string, "The feature that the credit counts towards, such as Job: required"]
  requirements:
    comment: What the job of each pool asks, in a study. What is asked of under 5 applications is left out
    job: validate
    access: open
    keys: [occupation, pool, requirement, required]
    columns:
      occupation: *occupation
      pool: *pool
      column_name: *column_name
      requirement: *requirement
      required: *required
      feature: *job_feature
  sensitive_attributes:
    comment: The sensitive attributes of each judged application
    job: validate
    access: sensitive
    keys: [occupation, pool, candidate_id]
    columns:
      candidate_id: *candidate_id
      occupation: *occupation
      pool: *pool
      attributes: ["map<string,string>", "The group under each attribute, in lower case; null where unknown"]
      group_name: [string, "The intersection of the attributes; null if any is unknown"]
  rare_groups:
    comment: Who is in a group of under 5 people. By it, erase finds the names to take out of the exact tables
    job: validate, audit
    access: sensitive
    keys: [attribute, group_name, candidate_id]
    columns:
      candidate_id: [string, "The applicant's id; null in an audit of an earlier format, which did not record it"]
      attribute: [string, "The sensitive column"]
      group_name: [string, "The group, which open tables call (rare values)"]
  splits:
    comment: Who is held out or trained on in each split. Whoever is neither has no row
    job: split
    access: personal
    keys: [split, occupation, pool, candidate_id]
    columns:
      candidate_id: *candidate_id
      split: *split
      occupation: *occupation
      pool: *pool
      held_out: [boolean, "True for a row that the methods are tested on"]
      sampled: [boolean, "True for a training row in the bounded sample that the fits read"]
      representative: [boolean, "True for a sampled row that was drawn without regard to its judgement. Null in a run of an earlier release, where all sampled rows were"]
  group_sizes:
    comment: How many of each group are on each side of a split
    job: split
    access: open
    keys: [split, occupation, attribute, group_name]
    columns: &group_sizes
      split: *split
      occupation: *occupation
      attribute: *attribute
      group_name: [string, "The group, or unknown; null on a skipped occupation's total"]
      protected: [boolean, "Whether the group is protected in this occupation"]
      train_rows: [bigint, "Training rows"]
      test_rows: [bigint, "Test rows"]
      whole_pools: [boolean, "True if the occupation holds out whole pools, false if each pool is split"]
      skipped: [string, "Why the occupation is left out of the study"]
      withheld: *withheld
  exact_group_sizes:
    comment: The rows of group_sizes with nothing withheld
    job: split
    access: sensitive
    keys: [split, occupation, attribute, group_name]
    columns: *group_sizes
  models:
    comment: Whether each method could be fitted, and why not
    job: preprocess, train
    access: open
    keys: [job, part, method, split, occupation]
    partitions: [job]
    columns:
      job: [string, "preprocess or train"]
      part: [string, "preprocessor (with the scaler), ranker, or fallback for occupations without a model"]
      method: *method
      split: *split
      occupation: [string, "The job family; null for a pooled ranker"]
      status: [string, "fitted, collapsed or skipped"]
      reason: [string, "Why, or a remark on the fit"]
      train_rows: [bigint, "Rows that it learnt from"]
      estimates_group: [boolean, "True if the ranker adds a bonus for looking like the protected group"]
      group_auc: [double, "On the pre-processor rows of original in split 0: how well the features predict who is protected; 0.5 is chance"]
      group_auc_margin: [double, "The 95% margin of group_auc around chance"]
  model_states:
    comment: What each method learnt. It holds real people's values, such as the lowest of each feature, without ids
    job: preprocess, train
    access: personal
    keys: [job, part, method, split, occupation]
    partitions: [job]
    columns:
      job: [string, "preprocess or train"]
      part: [string, "As in models; or encoder for what all occupations share, model for a method's description, or features and scores for what drift compares with"]
      method: *method
      split: *split
      occupation: [string, "The job family; null for what serves all"]
      status: [string, "As in models"]
      reason: [string, "As in models"]
      state: [string, "Named arrays, or the description, as JSON"]
  feature_usage:
    comment: What each feature became, or why it was left out
    job: preprocess
    access: open
    keys: [feature]
    columns:
      feature: [string, "The column's name"]
      kind: [string, "number, boolean, date, category, list or text"]
      status: [string, "used; or left out as a leak, a stand_in for a group, or empty"]
      reason: [string, "The evidence, or how much of it is used"]
      columns: [int, "How many values, items or terms were learnt, over all occupations; 1 for a number"]
      filled: [double, "The share of the sampled training rows in which it is filled"]
      usable: [double, "The share of those that hold something that was learnt. Null if under 5 are filled"]
  scorecards:
    comment: The points of the scorecards that score uses. Between knots a curve is straight, and beyond them it goes on straight
    job: train
    access: open
    keys: [method, occupation, feature, level]
    columns:
      method: *method
      occupation: [string, "The job family; null for the scorecard that ranks occupations without their own"]
      feature: [string, "The column's name. One without points has no row"]
      level: [string, "A value, item or term; or a knot, in the user's units; or (blank), where a category's missing value has points"]
      knot: [double, "The knot as a number; null for a value, item or term"]
      points: [double, "What it adds to the score"]
  causal_effects:
    comment: CIF-Rank's estimates for each group against the reference group, in the units of the score
    job: preprocess
    access: open
    keys: [method, split, occupation, group_name, mediator]
    columns:
      method: *method
      split: *split
      occupation: *occupation
      group_name: [string, "The group"]
      reference_group: [string, "The group that it is compared with"]
      mediator: [string, "A feature through which the group affects the score; null if there is none"]
      direct_effect: [double, "The effect through no feature; repeated on each mediator's row"]
      indirect_effect: [double, "The effect through this mediator"]
      total_effect: [double, "The direct effect plus all indirect ones; repeated on each mediator's row"]
      score_range: [double, "The range of the occupation's training scores, to compare occupations by"]
      withheld: *withheld
  training_examples:
    comment: The bounded sample that rankers learn from; methods with the same pre-processor share one, under the first one's name
    job: preprocess
    access: sensitive
    keys: [part, method, split, occupation, pool, candidate_id]
    columns:
      candidate_id: *candidate_id
      part: [string, "ranker, or fallback for the unscaled rows of the pooled fallback"]
      method: *method
      split: *split
      occupation: *occupation
      pool: *pool
      group_name: [string, "The intersection of the attributes; null if any is unknown"]
      attributes: ["map<string,string>", "The group under each attribute"]
      protected: [boolean, "Null if unknown"]
      representative: [boolean, "True if it was drawn without regard to its judgement. Only such rows describe the applicants. Null in a run of an earlier release, where all were"]
      learning_order: [int, "Its place among the occupation's sampled rows, from 0, with those that teach most first"]
      pooled: [boolean, "True if the rankers that serve all occupations learn from it too"]
      pooled_representative: [boolean, "True if those rankers got it without regard to its judgement"]
      features_before: ["array<double>", "Scaled features, in the order of the scaler's columns"]
      features_after: ["array<double>", "Features after pre-processing"]
      flags: ["array<int>", "The numbers of the items, terms and rarer values that it has"]
      blanks: ["array<int>", "The numbers of the columns in which it has no value"]
      score_before: [double, "The scaled score"]
      score_after: [double, "The score after pre-processing"]
      threshold: [double, "The relevance threshold on the same scale"]
  choices:
    comment: What auto tried and picked at each budget, judged on validation folds of the training rows
    job: train
    access: open
    keys: [method, split, occupation, budget, candidate]
    columns:
      method: *method
      split: *split
      occupation: *occupation
      budget: [double, "The share of NDCG that may be spent"]
      applied: [boolean, "True at the configured budget"]
      chosen: [string, "scorecard if nothing changed, auto for a reshaped one, or offset, exposure or quantile_repair"]
      strength: [double, "The strength of the chosen correction"]
      reason: [string, "Why"]
      gap_before: [double, "The protected share of the plain scorecard's top minus their share of the pools"]
      gap_after: [double, "The same under the choice"]
      gap_p: [double, "The p-value of the clearest shortfall of a group"]
      gain_p: [double, "The p-value of the choice's gain"]
      expected_cost: [double, "The share of the plain scorecard's NDCG that the choice lost"]
      ratio_before: [double, "The lowest impact ratio over all attributes and large groups, under the plain scorecard"]
      ratio_after: [double, "The same under the choice"]
      candidate: [string, "The kind of correction that this row is about"]
      kept: [boolean, "Whether it is the choice"]
      candidate_reason: [string, "Why it was kept or dropped"]
      trials: [int, "At how many strengths it was tried"]
      candidate_ratio: [double, "The lowest impact ratio of its best trial, or of its nearest miss"]
      candidate_cost: [double, "The share of NDCG that this trial lost"]
  rankings:
    comment: Every method's order of the held-out applications
    job: rank
    access: sensitive
    keys: [method, split, occupation, pool, candidate_id]
    partitions: [method, split]
    columns:
      candidate_id: *candidate_id
      method: *method
      split: *split
      occupation: *occupation
      pool: *pool
      rank: [int, "The place in the pool, from 1; on an employer's data, among all its people, held out or not"]
      predicted_score: *predicted_score
      relevance: [double, "The scaled past judgement"]
      rerank: [string, "For the pool: moved, idle if the rule bound nothing, missed if it was not met, or unmet if no order could meet it"]
  gap_sources:
    comment: Which features carry each group's gap in score, for single attributes. A group of under 5 counts as unknown
    job: rank
    access: open
    keys: [method, occupation, attribute, group_name, feature]
    columns: &gap_sources
      method: [string, "A blind method whose score is a sum of points"]
      occupation: *occupation
      attribute: *attribute
      group_name: [string, "The group"]
      feature: [string, "The column's name. One without points has no row"]
      points: [double, "The group's mean less that of all others of known group, over the held-out rows of all splits. A group's rows add up to its gap"]
  exact_gap_sources:
    comment: The rows of gap_sources with every group, however small, and with the intersections
    job: rank
    access: sensitive
    keys: [method, occupation, attribute, group_name, feature]
    columns: *gap_sources
  validity:
    comment: How well each score predicts a later criterion among held-out hires, within occupations
    job: evaluate
    access: open
    keys: [method, criterion, occupation, attribute, group_name]
    columns:
      method: [string, "A blind method"]
      criterion: [string, "The column in source.criteria"]
      occupation: [string, "The job family; null for all"]
      attribute: [string, "A sensitive attribute; null for everyone"]
      group_name: [string, "The group; null for everyone. One of under 5 hires has no row, nor has one of under 30 in an occupation"]
      applicants: [bigint, "Hires who have the criterion, each counted once; null if there are under 5"]
      correlation: [double, "Pearson's, as seen among them; null with under 30"]
      low: [double, "The lower end of its 95% interval"]
      high: [double, "The upper end"]
      corrected: [double, "The correlation, corrected for the hires' narrower range of scores by Thorndike's case II"]
      corrected_low: [double, "The lower end of its 95% interval"]
      corrected_high: [double, "The upper end"]
      above_others: [double, "For a group over all occupations: how much better it does than others of known group with the same score, in standard deviations of the criterion"]
      above_others_low: [double, "The lower end of its 95% interval"]
      above_others_high: [double, "The upper end"]
      one_line_p: [double, "Cleary's test: the p-value of one line, in height and slope, for the group and the others"]
      needed: [bigint, "How many hires it takes to tell a correlation of 0.2 from none; null if there are that many"]
  metrics:
    comment: Every metric for each method, split and pool
    job: evaluate
    access: open
    keys: [method, split, occupation, pool, metric, k, attribute, group_name]
    partitions: [method, split]
    columns: &metrics
      method: *method
      split: *split
      occupation: *occupation
      pool: *pool
      metric: [string, "The metric's name"]
      k: *k
      attribute: *attribute
      group_name: [string, "Whose share it is"]
      value: [double, "Null where undefined"]
      withheld: *withheld
  exact_metrics:
    comment: The values that metrics withholds
    job: evaluate
    access: sensitive
    keys: [method, split, occupation, pool, metric, k, attribute, group_name]
    partitions: [method, split]
    columns: *metrics
  averages:
    comment: Each method's figures by occupation and overall, from the exact rows; the summary views show it
    job: evaluate
    access: open
    keys: [method, k, occupation]
    columns:
      method: *method
      k: *k
      occupation: [string, "The job family; null for the mean over all"]
      occupations: [bigint, "How many occupations the row covers"]
      occupations_with_shares: [bigint, "Those with a pool above k, on which the group figures rest"]
      ndcg: [double, "The mean over pools, then over the splits in which every method ranked the occupation"]
      agreement: [double, "The same mean"]
      protected_share: [double, "The same mean"]
      protected_pool_share: [double, "The same mean"]
      parity_gap: [double, "Half the summed distance between the groups' mean shares of the top and their targets"]
      ynn: [double, "The same mean as ndcg"]
      consistency: [double, "The same mean"]
      in_group_order: [double, "The same mean"]
      collapsed: [bigint, "Occupations whose fit collapsed in some split"]
      gap_closed: [double, "Overall: the part of original's distance from the pool share that is gone"]
      ndcg_kept: [double, "Overall: NDCG over original's"]
      widened: [bigint, "Overall: occupations whose distance from the pool share grew"]
      withheld: *withheld
  comparisons:
    comment: Each method against original
    job: evaluate
    access: open
    keys: [method, occupation, metric, k, attribute]
    columns:
      method: *method
      occupation: [string, "The job family; null for the mean over all"]
      metric: [string, "ndcg, protected_share, parity_gap, ynn or consistency"]
      k: *k
      attribute: *attribute
      delta: [double, "The method's value minus original's"]
      low: [double, "The lower end of the 95% interval; null with too little data"]
      high: [double, "The upper end"]
      p_value: [double, "For an occupation, adjusted for the number of occupations"]
      verdict: [string, "better, worse or inconclusive; null for ynn"]
      note: [string, "Why a verdict was withheld"]
      more_data: [double, "Where chance could give the difference: how many times as much data would show one of this size"]
      occupations: [int, "How many occupations the row covers"]
      improved: [int, "On overall rows: occupations whose mean moved the right way, by however little, without a collapsed fit or a swap of the groups"]
      harmed: [int, "Those whose mean moved the wrong way"]
      control_improved: [int, "The same count for the random control; without a control all four are null"]
      control_harmed: [int, "The same count for the random control"]
      withheld: *withheld
  standings:
    comment: What the recommendation weighed, for each method, at the first k
    job: evaluate
    access: open
    keys: [method]
    columns:
      method: *method
      ndcg: [double, "As in summary"]
      lift: [double, "NDCG minus a shuffle's expected NDCG"]
      lift_low: [double, "The lower end of its 95% interval"]
      lowest_ratio: [double, "The lowest impact ratio of any large group, within occupations and summed over them"]
      low: [double, "The lower end of that group's 95% interval"]
      high: [double, "The upper end"]
      attribute: *attribute
      group_name: [string, "That group; null for each occupation's protected group"]
      explains: [boolean, "Whether a score is a sum of points by feature"]
      excluded: [string, "Why it cannot be recommended; null if it can"]
  recommendations:
    comment: The method to deploy, if any. One row for each study
    job: evaluate
    access: open
    keys: []
    columns:
      method: [string, "Null if there is none"]
      reason: [string, "Why"]
      attribute: [string, "The attribute of the group that original holds back most"]
      group_name: [string, "That group; null for each occupation's protected group"]
      more_of_group: [double, "How many more of that group than original the method puts in every 100 shortlisted"]
      clear_change: [boolean, "Whether that is more than chance"]
      more_of_best: [double, "The same for people whom the past judgements put in the top; from agreement"]
      more_data: [double, "How many times as much data would settle what the reason leaves open"]
  impact_ratios:
    comment: Selection rates by group, against the highest. An audit's counts carry noise, and its flags are exact
    job: evaluate, audit
    access: open
    keys: [subject, k, occupation, attribute, group_name]
    columns: &impact_ratios
      subject: [string, "A method, or the audited outcome column"]
      k: [int, "How many count as selected; null in an audit"]
      occupation: [string, "The job family; null for all"]
      attribute: *attribute
      group_name: [string, "The group, or unknown"]
      applicants: [bigint, "Applications, each counted once"]
      selected: [bigint, "Those selected"]
      rate: [double, "selected / applicants"]
      ratio: [double, "The rate over the reference group's; null for unknown, or if nobody was selected"]
      low: [double, "The lower end of the ratio's 95% interval"]
      high: [double, "The upper end"]
      below_four_fifths: [boolean, "Whether the ratio is under 0.8"]
      beyond_chance: [boolean, "Whether it is below by more than a shuffle would put any group of the occupation, one time in twenty"]
      reference: [boolean, "True for the group with the highest rate, among those that are not small"]
      small_group: [boolean, "True if the group is under 2% of the applicants whose group is known"]
      withheld: *withheld
      noise: *noise
  exact_impact_ratios:
    comment: The rows of impact_ratios with no noise and nothing withheld, for an auditor
    job: evaluate, audit
    access: sensitive
    keys: [subject, k, occupation, attribute, group_name]
    columns: *impact_ratios
  funnel:
    comment: Each step's pass rates by group, among those who reached it and were decided. The counts carry noise, and the flags and findings are exact
    job: audit
    access: open
    keys: [step, occupation, period, attribute, group_name]
    columns: &funnel
      step: [int, "The step's number, from 1"]
      stage: [string, "The stage that the step enters; for an outcome without stages, its column"]
      occupation: [string, "The job family; null for all"]
      period: &period [string, "The month or quarter, as 2026-03 or 2026-Q1, or undated; null for all"]
      attribute: *attribute
      group_name: &period_group_name [string, "The group, or unknown"]
      applicants: &period_applicants [bigint, "Applications that count"]
      selected: &period_selected [bigint, "Those that were selected"]
      rate: &period_rate [double, "selected / applicants"]
      ratio: &period_ratio [double, "The rate over the reference group's; null for unknown and for under 5 people, or if the reference is withheld"]
      low: &period_low [double, "The lower end of the ratio's 95% interval"]
      high: &period_high [double, "The upper end"]
      below_four_fifths: &period_below_four_fifths [boolean, "Whether the exact ratio is under 0.8. In the open table it is null for a period or intersection whose ratio is within the noise of 0.8"]
      reference: &period_reference [boolean, "True for the group with the highest rate, among those that are not small"]
      small_group: &period_small_group [boolean, "True if the group is under 2% of the applicants whose group is known"]
      shortfall: [double, "How many more of the group would have passed at the rates of their own pools. Like the p-values, null for a period"]
      p_value: [double, "The Mantel-Haenszel test over pools, against everyone else of known group. In the open table, both p-values are adjusted_p rounded up to 0.001, 0.05 or 1"]
      adjusted_p: [double, "The p-value that allows for small counts, repeated applications and the number of looks"]
      finding: [boolean, "True if the group loses more here than chance explains"]
      worst: [boolean, "True on the group's finding with the largest shortfall"]
      withheld: *too_small
      noise: *noise
  exact_funnel:
    comment: The rows of funnel with no noise and nothing withheld, for an auditor
    job: audit
    access: sensitive
    keys: [step, occupation, period, attribute, group_name]
    columns: *funnel
  knock_outs:
    comment: Each condition's pass rate by group, among all valid applications. The counts carry noise, and the flags are exact
    job: validate, audit
    access: open
    keys: [condition, occupation, attribute, group_name]
    columns: &knock_outs
      condition: [string, "Its name in source.requires"]
      occupation: [string, "The job family; null for all"]
      attribute: *attribute
      group_name: *period_group_name
      applicants: *period_applicants
      selected: [bigint, "Those that meet the condition. One that is not confirmed does not"]
      rate: *period_rate
      ratio: *period_ratio
      low: *period_low
      high: *period_high
      below_four_fifths: *period_below_four_fifths
      beyond_chance: [boolean, "As in impact_ratios"]
      reference: *period_reference
      small_group: *period_small_group
      withheld: *too_small
      noise: *noise
  exact_knock_outs:
    comment: The rows of knock_outs with no noise and nothing withheld, for an auditor
    job: validate, audit
    access: sensitive
    keys: [condition, occupation, attribute, group_name]
    columns: *knock_outs
  exact_audit_facts:
    comment: Whom an audit counted, and its median. One row for each audit
    job: audit
    access: sensitive
    keys: []
    columns:
      decided: [bigint, "Applications counted: the decided, or for a score all that have one"]
      undecided: [bigint, "Those left out as undecided"]
      withdrawn: [bigint, "Those left out as withdrawn"]
      unread: [bigint, "Those of the counted that were closed unread, and count as not selected"]
      median: [double, "Of a score; null for another outcome"]
  realised:
    comment: How well the stored ranks agree with the outcomes that came later, from audit --scored. The figures carry noise
    job: audit
    access: open
    keys: [model_run_id, method, occupation, period]
    columns: &realised
      model_run_id: &model_run_id [string, "The study whose models were used"]
      method: *method
      k: *k
      occupation: [string, "The job family; null for all"]
      period: *period
      pools: [bigint, "Closed pools with at least 5 decided applications, of which one is relevant"]
      ndcg: [double, "The mean over them"]
      low: [double, "The lower end of its 95% interval; null with under 5 pools"]
      high: [double, "The upper end"]
      shuffled: [double, "What a random order of these pools gets on average"]
      promised: [double, "The study's NDCG for the same mix of occupations; null if it learnt another outcome"]
      below_promise: &below_promise [boolean, "Whether the whole exact interval is under promised"]
      withheld: *too_small
      noise: [double, "The standard deviation of the noise in ndcg; null where it is exact"]
  exact_realised:
    comment: The rows of realised with no noise and nothing withheld
    job: audit
    access: sensitive
    keys: [model_run_id, method, occupation, period]
    columns: *realised
  realised_impact:
    comment: Who reached the top k of the stored ranks, by the attributes that came later, from audit --scored. The counts carry noise
    job: audit
    access: open
    keys: [model_run_id, method, occupation, period, attribute, group_name]
    columns: &realised_impact
      model_run_id: *model_run_id
      method: *method
      k: *k
      occupation: [string, "The job family; null for all"]
      period: *period
      attribute: *attribute
      group_name: *period_group_name
      applicants: *period_applicants
      selected: *period_selected
      rate: *period_rate
      ratio: *period_ratio
      low: *period_low
      high: *period_high
      below_four_fifths: *period_below_four_fifths
      reference: *period_reference
      small_group: *period_small_group
      promised: [double, "The group's ratio in the study's impact_ratios"]
      promised_low: [double, "The lower end of its 95% interval"]
      promised_high: [double, "The upper end"]
      below_promise: *below_promise
      withheld: *too_small
      noise: *noise
  exact_realised_impact:
    comment: The rows of realised_impact with no noise and nothing withheld, for an auditor
    job: audit
    access: sensitive
    keys: [model_run_id, method, occupation, period, attribute, group_name]
    columns: *realised_impact
  scoring_rates:
    comment: Who got a stored score above the median, from audit --scored. The counts carry noise, and the flags are exact
    job: audit
    access: open
    keys: [model_run_id, method, median_of, occupation, attribute, group_name]
    columns: &scoring_rates
      model_run_id: *model_run_id
      method: *method
      median_of: [string, "all for the median of the full sample, or occupation for each occupation's own"]
      occupation: [string, "The job family; null for all"]
      attribute: *attribute
      group_name: *period_group_name
      applicants: [bigint, "Applications that have a stored score, each counted once"]
      selected: [bigint, "Those whose score is above the median"]
      rate: *period_rate
      ratio: *period_ratio
      low: *period_low
      high: *period_high
      below_four_fifths: *period_below_four_fifths
      reference: *period_reference
      small_group: *period_small_group
      median: [double, "Only in the exact table, and null where the row spans several"]
      withheld: *too_small
      noise: *noise
  exact_scoring_rates:
    comment: The rows of scoring_rates with no noise and nothing withheld, for an auditor
    job: audit
    access: sensitive
    keys: [model_run_id, method, median_of, occupation, attribute, group_name]
    columns: *scoring_rates
  drift:
    comment: A scoring run's features and scores against the model's training rows. The figures carry noise, and drifted is exact
    job: score
    access: open
    keys: [occupation, feature, statistic]
    columns: &drift
      model_run_id: *model_run_id
      occupation: [string, "The job family; null for all"]
      feature: [string, "The column's name, or (score)"]
      statistic: [string, "mean, length of a text, spread, missing, unseen, or share of a value or item"]
      level: [string, "For share: the learnt value or item that drifted most clearly, or else the commonest"]
      people: [bigint, "Applications that were compared"]
      trained: [double, "The mean or share in training, for the same mix of occupations"]
      observed: [double, "The same in this run"]
      value: [double, "The change: for mean and length in standard deviations of training, otherwise observed minus trained"]
      adjusted_p: [double, "The p-value that allows for pools and the number of looks; rounded up in the open table"]
      drifted: [boolean, "True if the change is beyond chance, and not tiny"]
      withheld: *too_small
      noise: [double, "The standard deviation of the noise in observed; null where it is exact"]
  exact_drift:
    comment: The rows of drift with no noise and nothing withheld
    job: score
    access: sensitive
    keys: [occupation, feature, statistic]
    columns: *drift
  scores:
    comment: New applicants, ranked with stored models
    job: score
    access: personal
    keys: [occupation, pool, candidate_id]
    columns:
      candidate_id: *candidate_id
      source_file: *source_file
      row_number: *row_number
      model_run_id: [string, "The study whose models were used, never an alias"]
      method: [string, "The method that was asked for"]
      ranked_by: [string, "The method that really scored the row"]
      fallback: [string, "Why a pooled ranker scored the row; null if it did not"]
      occupation: *occupation
      pool: *pool
      rank: *rank
      pool_size: [int, "How many were ranked in the pool. Null in a run of an earlier release"]
      predicted_score: [double, "The score in points, comparable within an occupation; null under a re-ranker, where it would show who was moved"]
      tied: [int, "How many others in the pool have this score, among whom chance sets the order; null under a re-ranker"]
      estimates_group: [boolean, "True if the score holds a bonus for looking like the protected group"]
      eligible: [boolean, "Whether it meets all of source.requires; null if that is not confirmed. Also null in a run of an earlier release"]
      failed: [string, "The names of the conditions that it fails, with semicolons between them; null if none"]
      check: [string, "Why a person must read the application, such as a scanned file; null if there is no such reason"]
      kept: ["map<string,string>", "The columns in source.keep"]
  reasons:
    comment: What each feature adds to each score. A network has rows only on request
    job: score
    access: personal
    keys: [occupation, pool, candidate_id, feature]
    columns: &reasons
      candidate_id: *candidate_id
      source_file: *source_file
      row_number: *row_number
      occupation: *occupation
      pool: *pool
      feature: [string, "The column's name; in an estimate also (an average applicant), the score that the rest starts from"]
      value: [string, "The applicant's value; of a list or text, only the ten items or terms with the most points"]
      items: ["map<string,double>", "Those items or terms, each with its own points"]
      points: [double, "An application's points add up to its score"]
      versus_pool: [double, "The points minus the mean of the others in the pool"]
      estimate: [boolean, "True for a network's Shapley estimate"]
      estimates_group: [boolean, "As in scores"]
  sensitive_reasons:
    comment: The reasons of a method with a re-ranker. Beside its ranks they show who was moved, and so who is protected
    job: score
    access: sensitive
    keys: [occupation, pool, candidate_id, feature]
    columns: *reasons
  promotions:
    comment: Each time that a run was given an alias; an alias means its latest row
    job: promote
    access: open
    keys: [alias, promoted_at]
    columns:
      alias: [string, "The name that score accepts"]
      promoted_at: [timestamp, "When"]
      method: [string, "The method that is pinned under the alias; null for the one that the study recommends"]
  holds:
    comment: The people and pools that erase and prune must keep
    job: hold
    access: personal
    keys: [candidate_id, pool]
    columns:
      candidate_id: [string, "A held person; null on the row of a pool"]
      pool: [string, "A held pool, in any occupation; null on the row of a person"]
      held_at: [timestamp, "Since when"]
  erasures:
    comment: Digests of erased ids, which keep those people out of later jobs; run_id names the erasure
    job: erase
    access: personal
    keys: [id_digest]
    columns:
      id_digest: [string, "HMAC-SHA256 of the id's digest, under the erasure key"]
      key_id: [string, "A digest of that key, by which a wrong one is noticed"]
  erasure_key:
    comment: The key of the digests in erasures, unless FAIRRANK_ERASURE_KEY gives it
    job: erase
    access: secret
    keys: []
    columns:
      secret: [string, "64 random hexadecimal digits"]
