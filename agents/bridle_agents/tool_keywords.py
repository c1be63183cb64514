"""How marketers ask for each tool. `FilterTools` ranks by these words too, and no model is sent them.

`number`, `quoted`, `url` and `address` stand for an amount, a quotation, a link and an email address.
"""

_SEARCH = "google organic seo gsc serp rank ranking position impressions clicks keyword query"
_META = "meta facebook fb instagram insta ig reels stories paid social"
_TEST = "experiment test ab split variant version control"
_RESULT = f"{_TEST} winner won beat better real difference noise luck chance confident lift result"
_COPY = "write draft copy quoted fit length long short characters limit specs"
_CUSTOMERS = "customers buyers shoppers people buy purchase orders shopify"

KEYWORDS = {
    "compute_unit_economics": "number acquire acquisition cost customer subscriber pay back recoup earn "
    "margin profitable profit afford maximum lose money breakeven return worth viable sustainable cogs gross "
    "price sell signed ratio investor cfo roi bid allowable unit economics",
    "split_budget": "number allocate divide distribute spread share half rest evenly percent ratio least "
    "most between across channels quarter carve slice portion apportion allocation twice minimum maximum "
    "floor ceiling pot regions markets media plan",
    "compare_goals": "number target quota okr objective plan promised expected vs versus hit miss make "
    "behind ahead progress stand far quarter year leads signups demos pipeline scorecard kpi board "
    "actuals forecast gap short shortfall reach closed bookings revenue mqls worried green red review "
    "annual ytd",
    "compare_budget_scenarios": "number suppose happen predict project double halve cut trim raise extra "
    "another more less scale spend invest expect scenario case low medium high switch stop entirely "
    "increase decrease boost add lose gain next year model simulate marginal buy",
    "export_query": "download spreadsheet excel sheets extract dump list file send open csv rows raw "
    "table finance accountant xlsx",
    "save_artifact": "write up document brief memo summary keep share file report notes record download "
    "later",
    "read_artifact": "earlier previous open show document brief file saved wrote made last yesterday "
    "again report",
    "build_utm_link": "url tag track trackable tracking campaign link source medium qr make generate "
    "create newsletter banner bio podcast influencer partner flyer",
    "check_google_ad": f"{_COPY} rsa adwords ppc text ad headline approve accept search responsive "
    "disapproved rejected policy",
    "check_brand_terms": "quoted copy text blurb intro review proofread ready ok allowed forbidden legal "
    "rules guidelines house style compliant claims say voice brand wording words banned avoid disclaimer "
    "trademark approve sound tone draft sign off",
    "report_google_ads": "adwords ppc sem paid search cpc cost campaigns performance numbers results week "
    "spent spend doing account ctr quality keywords brand generic summary recap",
    "find_wasted_spend": "adwords ppc junk irrelevant useless bleed burn drain throw away exclude block "
    "negatives convert cost queries paying pay money searches searching terms triggering matching "
    "unrelated unqualified free jobs cheap zero never leak save broad",
    "list_ad_campaigns": "running active paused switched currently now daily account enabled live status "
    "set settings inventory",
    "report_traffic": "visitors visits users site landing pages sources channels referral mobile device "
    "country bounce signups conversions came analytics ga ga4 website visited pageviews views arrive land "
    "send bring direct organic email social weekly summary dashboard engaged shop store",
    "explain_change": "sales leads down up drop dip decline lower higher worse jump grew cause reason "
    "driver happened behind versus month year less fewer more made rise rose fell tanked plunge slump "
    "blame breakdown decompose contributed different compared previous last week quarter buying",
    "find_spikes": "yesterday overnight today unusual weird odd strange off wrong huge jump surge crash "
    "outlier normal bill cost alert suddenly anomaly anomalies broke broken stopped blew spiked abnormal "
    "unexpected surprising alarming weekend morning daily",
    "draw_chart": "graph plot picture visual visualize visualise slide deck presentation trend time show "
    "diagram bars lines pie dashboard image",
    "check_utm_links": "url tagged tracking labelled parameters correct right naming convention "
    "spreadsheet agency validate lint wrong mistakes before launch typos",
    "audit_utm_tags": "unassigned other direct set tagging tracking naming mess spelling inconsistent "
    "traffic analytics ga ga4 bucket duplicate capitalization lowercase uppercase sources clean cleanup "
    "unknown",
    "attribute_orders": "attribution model click assist claim deserve journey path funnel introduce close "
    "drive sales conversions touchpoint credit glory thanks responsible contribution contribute influence "
    "first last multi touch overrated undervalued overvalued really channel upper",
    "read_page": "url summarize summarise gist say look open competitor link site website homepage "
    "pricing positioning messaging article blog text extract",
    "check_readability": "quoted copy text paragraph understand clear plain simple dense jargon wordy "
    "complicated hard difficult grade level flesch follow read readable reading simpler easier academic "
    "technical long sentences audience kid fluffy",
    "measure_style": "sound write describe derive personality examples formal casual founder pasted "
    "pattern copy imitate mimic emulate captions posts emails sample analyze characterize voice tone "
    "habits common consistent",
    "draft_brand_profile": "tone style guidelines rules document voice guide codify capture define create "
    "update banned words persona onboarding freelancers",
    "pace_budget": "number track overspend underspend over under burn blow run out left remaining monthly "
    "daily end cap unspent spent spending rate 30th 31st days mtd pace runway exceed overshoot undershoot "
    "last finish land schedule slow fast",
    "reallocate_budget": "shift rebalance redistribute money more less deserve winners losers best worst "
    "optimize cut fund move reallocate take give pull put scale back underperforming performing same "
    "total efficient where",
    "search_web": "online internet google look up research who else rivals sells market industry trends "
    "talking saying people press coverage reviews reddit find articles named mention mentioned "
    "complaining complain opinion think reputation competitors alternatives launch announce funding news "
    "media forums statistics benchmarks competition",
    "find_outline_gaps": "url top results rivals topics sections headings subtopics missing piece post "
    "guide outrank talk include brief outline write article blog cover compare competitors ranking better "
    "thorough comprehensive structure angle",
    "check_freshness": "url date outdated stale update redo revamp rewrite current accurate guide post "
    "old older refresh still aged evergreen years stats statistics article blog relevant needs",
    "audit_site": "url website technical health migration migrate relaunch redesign break 404 errors "
    "robots monthly check crawl seo whole entire domain scan sitewide sitemap hreflang redirects issues "
    "problems since worse",
    "suggest_internal_links": "interlink point related piece post older pages link linking crosslink "
    "connect anchor orphan new article blog",
    "list_wordpress_posts": "articles unpublished published scheduled latest cms blog wp pipeline queue "
    "written already recent",
    "read_wordpress_post": "article blog open pull show cms wp draft current text version",
    "check_performance_max_ad": f"{_COPY} pmax asset group google assets",
    "check_meta_ad": f"{_COPY} {_META} caption primary headline truncate hidden see more cut feed",
    "check_linkedin_ad": f"{_COPY} sponsored promoted intro headline b2b see more cut",
    "check_social_posts": f"{_COPY} tweet twitter x linkedin instagram threads bluesky mastodon caption "
    "post posts tiktok facebook hashtags emoji",
    "find_near_duplicates": "quoted similar alike repetitive repeat overlap dedupe distinct different "
    "variants ideas lines same samey redundant unique variety enough headlines subject options basically "
    "twins",
    "check_sending_domain": "dns authentication authenticate setup deliverability inbox spam junk outlook "
    "reject spoof mail requirements records configured sender sending emails newsletters bouncing arrive "
    "landing promotions gmail yahoo microsoft subdomain impersonate compliant bimi",
    "analyze_email_headers": "junk folder raw source original message forwarded phishing received header "
    "pasted customer landed went filtered flagged quarantine failed",
    "check_sending_health": "email newsletter deliverability reputation opt out flag leave blocked lately "
    "unsubscribes unsubscribing complaints bounces bouncing annoying mailing often healthy sends blast "
    "reporting",
    "check_background_run": "scheduled send sending sent campaign progress far finished done still waiting",
    "list_audiences": "mailing lists subscribers contacts many big list segments recipients size who send "
    "groups",
    "check_audience": "clean scrub old stale safe mail bad fake bounce contacts subscribers quality list "
    "imported import bought hygiene dirty prune purge risky traps conference webinar",
    "check_addresses": "address real valid verify validate fake typo legit signups emails leads "
    "deliverable exist throwaway gmail",
    "check_email": "quoted newsletter promo subject body preheader personalisation personalization "
    "placeholder preflight proofread review before send ready blast mailer campaign announcement "
    "embarrassing mistakes typos errors dear hi fname name spammy qa tomorrow look over line",
    "plan_ab_test": f"{_TEST} long duration weeks enough traffic visitors people power detect trust run "
    "running many much need sample mde lift start design setup size feasible",
    "call_conversion_test": f"{_RESULT} number subject b signups stop call arms groups users visitors "
    "sales purchases clicks opens ship roll keep conclusive significance uneven srm 50",
    "call_average_test": f"{_RESULT} number mean aov order value basket spent deviation arms groups "
    "averaged cart time spend per user sd",
    "adjust_p_values": "multiple comparisons bonferroni false positive fluke believe significant pvalue "
    "pvalues metrics segments many hold",
    "segment_customers": f"{_CUSTOMERS} best top vip whales lapsed dormant inactive lost drift slipping "
    "quiet stopped miss reactivate reengage offer target group client clients base recently recency "
    "frequency monetary spend spenders tiers buckets champions loyal loyalty winback back ordered months "
    "leaving sleeping",
    "measure_retention": f"{_CUSTOMERS} retain stick stay return come back acquired churn curve first "
    "timers hanging around longer sticking keep coming loyal january december holiday black friday signup "
    "drop off decay",
    "measure_customer_value": f"{_CUSTOMERS} clv aov worth basket once twice second again reorder often "
    "lifetime typical average spend repeat repurchase one timers time between frequency year",
    "report_meta_ads": f"{_META} performance numbers cost leads purchases campaigns retargeting spent "
    "doing account adset boosted cpl summary recap audiences",
    "find_tired_ads": f"{_META} stale sick bored wear worn burnout saturated swap rotate replace refresh "
    "retire seeing often ugc video creative creatives carousel image static course since months running "
    "long old fatigued exhausted fading declining new kill pause",
    "check_page_changes": "url watch track eye rival prices updated different homepage new competitor "
    "changed change tweak raised lowered plans offer since diff keep tabs",
    "read_feed": "url rival blogging published announced released launched new lately catch updates "
    "product releases notes posted posting writing newsletter podcast recent week",
    "find_search_opportunities": f"{_SEARCH} striking distance quick wins low hanging fruit almost close "
    "second push titles rewrite page two three bottom nearly improve optimize easy effort seen nobody "
    "clicking",
    "find_search_changes": f"{_SEARCH} losing gaining sliding slipping dropped fell growing up down "
    "winners losers core update traffic posts month lost decline declining decay fading slump improved "
    "algorithm visibility refresh since compared",
    "find_cannibalization": f"{_SEARCH} cannibalise cannibalize two same each other fight overlap merge "
    "consolidate articles posts competing compete duplicate multiple several urls swapping flipping wrong "
    "stealing splitting",
    "audit_page": "url google showing missing noindex schema markup snippet meta description h1 canonical "
    "landing onpage optimized seo rank ranking index indexed product pricing homepage check wrong title "
    "rich results",
    "list_site_issues": "urls missing without duplicate meta description title h1 alt 404 broken redirect "
    "orphan thin which pages crawl found errors all remaining fix developer",
    "split_into_thread": "tweets twitter x bluesky break chop parts series repurpose turn threads "
    "mastodon tweetstorm article blog essay convert pieces chunks numbered",
    "make_content_calendar": "plan week month dates lay out editorial posting cadence import ics schedule "
    "planner posts social linkedin instagram next grid timetable google outlook",
}
