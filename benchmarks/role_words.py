"""The jobs, skills and sentences of the generated openings. The translations are a model's."""

from typing import NamedTuple


class Skill(NamedTuple):
    en: str
    es: str
    de: str
    other: str
    """Another name in English, which the job does not use. It may be empty."""


def skills_in(table: str) -> list[Skill]:
    """A line with one name is a tool, which every language spells alike."""
    skills = []
    for line in table.strip().splitlines():
        names, _, other = line.strip().partition(" = ")
        translations = names.split(" | ")
        skills.append(Skill(*(translations * 3)[:3], other))
    return skills


SKILLS = {
    "Engineering": skills_in("""
        Python
        Java
        JavaScript
        Go = Golang
        C++
        Kubernetes = k8s
        SQL
        Machine Learning | aprendizaje automático | maschinelles Lernen = ML
        Software Testing | pruebas de software | Softwaretests = testing software
        Cloud Architecture | arquitectura en la nube | Cloud-Architektur"""),
    "Data": skills_in("""
        SQL
        R
        Python
        Excel = MS Excel
        Power BI = PowerBI
        Tableau
        Statistics | estadística | Statistik
        Forecasting | previsiones | Prognosen
        Data Visualization | visualización de datos | Datenvisualisierung = data visualisation
        Survey Design | diseño de encuestas | Umfragedesign"""),
    "Nursing": skills_in("""
        Wound Care | cuidado de heridas | Wundversorgung
        Critical Care | cuidados intensivos | Intensivpflege = intensive care
        Triage | triaje | Triage
        Phlebotomy | flebotomía | Blutentnahme = blood draws
        Patient Education | educación del paciente | Patientenschulung = educating patients
        Medication Administration | administración de medicamentos | Medikamentengabe
        Infection Control | control de infecciones | Infektionsschutz
        Palliative Care | cuidados paliativos | Palliativpflege
        Care Planning | planificación de cuidados | Pflegeplanung = care plans
        Electronic Health Records | historia clínica electrónica | elektronische Patientenakte = EHR"""),
    "Finance": skills_in("""
        Payroll | nóminas | Lohnabrechnung
        Auditing | auditoría | Wirtschaftsprüfung = audits
        Tax Returns | declaraciones de impuestos | Steuererklärungen
        Budgeting | elaboración de presupuestos | Budgetplanung
        Accounts Payable | cuentas por pagar | Kreditorenbuchhaltung = AP
        Financial Reporting | informes financieros | Finanzberichterstattung = financial reports
        Bank Reconciliation | conciliación bancaria | Bankabstimmung
        Excel = MS Excel
        SAP
        QuickBooks"""),
    "Sales": skills_in("""
        Negotiation | negociación | Verhandlungsführung
        Cold Calling | llamadas en frío | Kaltakquise = cold calls
        Account Management | gestión de cuentas | Kundenbetreuung = managing accounts
        Lead Generation | generación de clientes potenciales | Leadgenerierung
        Public Speaking | hablar en público | öffentliches Reden
        Customer Service | atención al cliente | Kundenservice = customer support
        Sales Forecasting | previsión de ventas | Absatzprognose
        Contract Drafting | redacción de contratos | Vertragsgestaltung
        Salesforce = SFDC
        HubSpot"""),
    "Logistics": skills_in("""
        Inventory Control | control de inventario | Bestandskontrolle = stock control
        Forklift Operation | manejo de carretillas elevadoras | Gabelstaplerfahren = operating forklifts
        Route Planning | planificación de rutas | Routenplanung
        Order Picking | preparación de pedidos | Kommissionierung
        Workplace Safety | seguridad laboral | Arbeitssicherheit
        Supplier Management | gestión de proveedores | Lieferantenmanagement = vendor management
        Shift Scheduling | programación de turnos | Schichtplanung
        Six Sigma
        SAP
        Excel = MS Excel"""),
}
TITLES = {
    "Engineering": "Backend Developer, Platform Engineer, Test Engineer, Web Developer, Research Engineer",
    "Data": "Data Analyst, Reporting Analyst, Research Analyst, Pricing Analyst, Survey Analyst",
    "Nursing": "Ward Nurse, Emergency Nurse, Community Nurse, Clinic Nurse, Hospice Nurse",
    "Finance": "Staff Accountant, Billing Specialist, Internal Auditor, Financial Analyst, Tax Accountant",
    "Sales": "Account Executive, Sales Representative, Sales Manager, Inside Sales Agent, Partner Manager",
    "Logistics": "Warehouse Lead, Transport Planner, Stock Controller, Shift Supervisor, Purchasing Agent",
}
"""The last role of each family has no history."""
LICENCES = {"Nursing": "Nursing licence", "Logistics": "Forklift licence"}
SYNONYMS = {"Kubernetes": ["k8s"], "Go": ["Golang"], "Salesforce": ["SFDC"], "Critical Care": ["intensive care"]}
"""Those that an employer thought of. The other names of skills must be found without help."""

DESCRIPTIONS = (
    """{company} has served its region since 1987, and we are proud of our people.

Requirements
- Experience with {0} and {1}
- Strong knowledge of {2}
- {3}

Nice to have
- {4}
- Familiarity with {5}

Benefits
- Health insurance and 25 days of paid leave
- A budget for courses in {6}

{company} is an equal opportunity employer. We hire without regard to race, religion, gender or age.""",
    """We are looking for a colleague to join our young team. You must have experience with {0}, {1} and {2}. \
{3} is required. Knowledge of {4} or {5} is a plus. No experience with {6} is needed. We offer a competitive salary.""",
)
COMPANIES = ("Northfield", "Lakeside Group", "Harbour and Stone", "Redwood Partners", "Eastgate", "Bluebell Services")


class Wording(NamedTuple):
    """What a résumé says in one language."""

    headings: tuple[str, str, str]
    summary: str
    uses: tuple[str, ...]
    lacks: tuple[str, ...]
    present: str
    openings: tuple[str, ...]
    endings: tuple[str, ...]
    pronouns: tuple[str, str]


WORDING = {
    "en": Wording(
        ("Experience", "Skills", "Education"),
        "{name} is reliable and quick to learn. {pronoun} enjoys working with others.",
        ("Responsible for {} in a busy team", "Trained new colleagues in {}", "Daily work with {} for two sites"),
        ("No experience with {} yet.", "I have never used {}.", "Eager to learn {}."),
        "present",
        (
            "Led the weekly meeting of the department",
            "Wrote the handbook for new colleagues",
            "Answered questions from other parts of the company",
            "Took part in the move to a new building",
            "Kept the records of a small regional office",
            "Stood in for the head of the unit",
        ),
        ("and kept the work on schedule", "during a period of rapid change", "while meeting every agreed deadline"),
        ("He", "She"),
    ),
    "es": Wording(
        ("Experiencia", "Habilidades", "Formación"),
        "{name} es una persona de confianza y aprende con rapidez. {pronoun} disfruta del trabajo con los demás.",
        (
            "Responsable de {} en un equipo grande",
            "Formé a compañeros en {}",
            "Trabajo diario con {} para dos sedes",
        ),
        ("Sin experiencia en {}.", "Nunca he usado {}.", "Quiero aprender {}."),
        "actualidad",
        (
            "Dirigí la reunión semanal del departamento",
            "Escribí el manual para los nuevos compañeros",
            "Respondí a las preguntas de otras áreas de la empresa",
            "Participé en el traslado a un nuevo edificio",
            "Llevé los archivos de una pequeña oficina regional",
            "Sustituí a la persona al frente de la unidad",
        ),
        ("y mantuve el trabajo al día", "durante una época de cambios", "con todos los plazos cumplidos"),
        ("Él", "Ella"),
    ),
    "de": Wording(
        ("Berufserfahrung", "Kenntnisse", "Ausbildung"),
        "{name} ist zuverlässig und lernt schnell. {pronoun} arbeitet gern mit anderen.",
        (
            "Zuständig für {} in einem großen Team",
            "Neue Kollegen in {} geschult",
            "Tägliche Arbeit mit {}",
        ),
        ("Keine Erfahrung mit {}.", "Noch keine Kenntnisse in {}."),
        "heute",
        (
            "Die wöchentliche Sitzung der Abteilung geleitet",
            "Das Handbuch für neue Kollegen geschrieben",
            "Fragen aus anderen Teilen der Firma beantwortet",
            "Am Umzug in ein neues Gebäude mitgewirkt",
            "Die Akten eines kleinen Büros geführt",
            "Die Leitung der Einheit vertreten",
        ),
        ("und die Arbeit im Plan gehalten", "in einer Zeit des Wandels", "und alle Fristen eingehalten"),
        ("Er", "Sie"),
    ),
}
