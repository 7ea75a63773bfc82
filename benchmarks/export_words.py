"""The words of the generated applicant-tracking export."""

FAMILIES = """Software Engineer,Sales Representative,Nurse,Data Analyst,Accountant,Customer Support,Warehouse Lead,
Recruiter,Marketing Manager,Electrician,Paralegal,Designer""".replace("\n", "").split(",")
SKILLS = """SQL,Python,C++,C#,.NET,CI/CD,Java,JavaScript,Node.js,Kubernetes,AWS,Linux,Git,Terraform,Excel,Tableau,
Power BI,Statistics,Machine Learning,Forecasting,Salesforce,Negotiation,Cold Calling,Account Management,Triage,
Phlebotomy,Wound Care,Patient Education,CPR,Payroll,Auditing,GAAP,Tax Returns,QuickBooks,SAP,Zendesk,Spanish,Forklift,
Inventory Control,Lean,Six Sigma,Scheduling,Sourcing,Onboarding,Employment Law,SEO,Copywriting,Google Ads,Wiring,
PLC Programming,Blueprints,Legal Research,E-Discovery,Contracts,Figma,Photoshop,Typography,Public Speaking,
Project Management,Budgeting""".replace("\n", "").split(",")
TOPICS = """migration automation dashboards compliance procurement mentoring prototyping reconciliation escalations
analytics testing security logistics training pricing renewals documentation maintenance inspections litigation
branding campaigns recruiting benefits diagnostics medication discharge calibration installation troubleshooting
architecture monitoring integration accessibility localisation experimentation modelling reporting invoicing
collections treasury partnerships prospecting retention surveys safety shipping receiving drafting filings
depositions illustration animation research usability networking databases encryption caching billing rostering
sterilisation immunisation metering grounding packaging routing merchandising sponsorships newsletters""".split()
VERBS = "Led Improved Supported Planned Delivered Reviewed Coordinated Managed Built Organised Handled Owned".split()
ADJECTIVES = """regional national internal quarterly weekly large small complex growing busy remote new existing
shared annual urgent routine global local seasonal""".split()
NOUNS = """team client department office project programme site vendor branch division unit account product service
portfolio initiative group business organisation function""".split()
ENDINGS = (
    "and kept the work on schedule",
    "with colleagues from other parts of the company",
    "while meeting every agreed deadline",
    "and shared the results with senior staff",
    "during a period of rapid change",
    "as part of a wider effort",
)
CITIES = """Austin, TX;Dallas, TX;Houston, TX;Boston, MA;Chicago, IL;Denver, CO;Seattle, WA;Portland, OR;Miami, FL;
Tampa, FL;Atlanta, GA;Phoenix, AZ;Tucson, AZ;Detroit, MI;Columbus, OH;Cleveland, OH;Nashville, TN;Memphis, TN;
Baltimore, MD;Raleigh, NC;Omaha, NE;Tulsa, OK;Reno, NV;Boise, ID;Fresno, CA;Oakland, CA;San Diego, CA;Buffalo, NY;
New York, NY;Newark, NJ""".replace("\n", "").split(";")
DEGREES = ("High School", "Associate", "Bachelor", "Master", "Doctorate")
REASONS = ("Not enough experience", "Skills do not match", "Stronger candidate chosen", "Salary expectations")

RACES = ("White", "Black", "Hispanic", "Asian")
NAMES_PER_RACE = 6
# A line for each race. Some names are rare on purpose: no list of names holds everyone's.
MEN = """
    James Connor Brett Todd Torvald Mark
    Jamal Darnell Tyrone Kwabena Oluwaseun Malik
    Jose Luis Diego Santiago Cuauhtemoc Mateo
    Wei Hiroshi Arjun Minjun Thanh Zhiqiang
""".split()
WOMEN = """
    Emily Claire Megan Allison Solveig Grace
    Lakisha Ebony Imani Abena Folasade Aaliyah
    Maria Lucia Camila Ximena Xochitl Sofia
    Mei Yuki Priya Seoyeon Huong Xiuying
""".split()
SURNAMES = """
    Miller Baker Walsh Schmidt Lindqvist Kowalczyk
    Washington Jefferson Booker Okonkwo Mensah Adeyemi
    Garcia Hernandez Lopez Ramirez Quispe Etxeberria
    Chen Nguyen Patel Kim Takahashi Venkataraman
""".split()
# In each pair, the man's word comes first.
PRONOUNS = (("He", "She"), ("His", "Her"))
ROLES = (("waiter", "waitress"), ("chairman", "chairwoman"), ("salesman", "saleswoman"), ("spokesman", "spokeswoman"))
CLUBS = (
    ("fraternity council", "sorority council"),
    ("men's rowing squad", "women's rowing squad"),
    ("wrestling league", "netball league"),
    ("boys choir", "girls choir"),
)
