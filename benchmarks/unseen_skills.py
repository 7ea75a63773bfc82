"""Skills that had no part in developing the matching. None is a tool's name. The translations are a model's."""

from benchmarks.role_words import skills_in

UNSEEN_SKILLS = {
    "Engineering": skills_in("""
        Database Administration | administración de bases de datos | Datenbankadministration
        Code Review | revisión de código | Code-Prüfung
        Cryptography | criptografía | Kryptografie
        Embedded Systems | sistemas embebidos | eingebettete Systeme
        Mobile Development | desarrollo móvil | mobile Entwicklung
        Computer Vision | visión por computadora | Bildverarbeitung
        Requirements Analysis | análisis de requisitos | Anforderungsanalyse
        Robotics | robótica | Robotik
        Technical Support | soporte técnico | technischer Support
        Circuit Design | diseño de circuitos | Schaltungsentwurf"""),
    "Data": skills_in("""
        Data Cleaning | limpieza de datos | Datenbereinigung
        Econometrics | econometría | Ökonometrie
        Time Series | series temporales | Zeitreihen
        Sampling | muestreo | Stichprobenziehung
        Experimental Design | diseño de experimentos | Versuchsplanung
        Text Mining | minería de textos | Textanalyse
        Linear Regression | regresión lineal | lineare Regression
        Cartography | cartografía | Kartografie
        Data Protection | protección de datos | Datenschutz
        Report Writing | redacción de informes | Berichterstellung"""),
    "Nursing": skills_in("""
        Pain Management | manejo del dolor | Schmerztherapie
        Vaccination | vacunación | Impfungen
        Dialysis | diálisis | Dialyse
        Mental Health | salud mental | psychische Gesundheit
        Vital Signs | signos vitales | Vitalzeichen
        Home Care | atención domiciliaria | häusliche Pflege
        Discharge Planning | planificación del alta | Entlassungsplanung
        Anesthesia | anestesia | Anästhesie
        Mechanical Ventilation | ventilación mecánica | maschinelle Beatmung
        Nutrition | nutrición | Ernährung"""),
    "Finance": skills_in("""
        Cost Accounting | contabilidad de costes | Kostenrechnung
        Cash Flow | flujo de caja | Geldfluss
        Invoicing | facturación | Rechnungsstellung
        Debt Collection | cobro de deudas | Inkasso
        Fixed Assets | activos fijos | Anlagevermögen
        Company Valuation | valoración de empresas | Unternehmensbewertung
        Treasury | tesorería | Finanzdisposition
        Mortgages | hipotecas | Hypotheken
        Regulatory Compliance | cumplimiento normativo | Einhaltung von Vorschriften
        Investment Analysis | análisis de inversiones | Investitionsanalyse"""),
    "Sales": skills_in("""
        Customer Retention | fidelización de clientes | Kundenbindung
        Product Demonstrations | demostraciones de producto | Produktvorführungen
        Pricing Strategy | estrategia de precios | Preisstrategie
        Trade Fairs | ferias comerciales | Messen
        Complaint Handling | gestión de reclamaciones | Beschwerdemanagement
        Public Tenders | licitaciones públicas | öffentliche Ausschreibungen
        Advertising | publicidad | Werbung
        Competitor Analysis | análisis de la competencia | Wettbewerbsanalyse
        Online Sales | ventas en línea | Onlinevertrieb
        Team Leadership | liderazgo de equipos | Teamführung"""),
    "Logistics": skills_in("""
        Customs Clearance | despacho de aduanas | Zollabfertigung
        Fleet Management | gestión de flotas | Fuhrparkmanagement
        Dangerous Goods | mercancías peligrosas | Gefahrgut
        Cold Chain | cadena de frío | Kühlkette
        Packaging | embalaje | Verpackung
        Air Freight | carga aérea | Luftfracht
        Demand Planning | planificación de la demanda | Bedarfsplanung
        Preventive Maintenance | mantenimiento preventivo | vorbeugende Wartung
        Returns Processing | gestión de devoluciones | Retourenbearbeitung
        Waste Disposal | eliminación de residuos | Abfallentsorgung"""),
}
