# The words by which a job's description and a résumé are read. They are in lower case and without accents, and a *
# stands for any ending. Every language but English also takes the English entries of each list but the first three.
#
#   function      words that say nothing by themselves
#   links         those of them that can stand inside the name of a skill
#   negations     words that deny
#   contrasts     words that end a denial
#   and, or       words between the items of a list
#   knowing       words for having a skill
#   wishing       words for wanting to have one
#   filler        other words around a skill that are no part of it
#   must, may     words that make something required, or only preferred
#   demands       those of `must` that are never part of a duty
#   seeking       words that say whom the employer wants, and `having` those that go on to what they should have
#   purposes      words that go on to what they are wanted for
#   duties        words that say what the job will be
#   company       words by which the employer speaks of itself
#   offers        words of benefits and boilerplate
#   formalities   words of boilerplate that is no skill even among the requirements
#   terms         labels of lines that give the terms of the job
#   *_heading     words that make a heading open that part of a description
#   any_heading   further words that a heading may hold
#   traits        words that name a protected trait, besides those that the checks on features know
#   seniority     words of a title that say its level or terms
#   years, present, schooling    for counting years of experience
en:
  stemmer: english
  function: >-
    a, an, the, this, that, these, those, and, or, but, nor, so, if, than, as, while, not, no, am, is, are, was, were, be,
    been, being, have, has, had, having, do, does, did, can, could, will, would, shall, should, may, about, across, among,
    between, at, by, during, for, from, in, into, of, on, over, through, to, under, up, with, within, without, also, all,
    any, both, each, more, most, other, some, such, very, who, which, what, how, when, where, s, t, ve, ll, re, its, i, me, my,
    we, our, you, your, he, him, his, she, her, hers, they, them, their, himself, herself, etc, e, g
  links: of
  negations: no, not, never, without, none, lack*, zero, t, neither, nor
  contrasts: but, however, although, though, except, instead, strong, expert, proficient, extensive, solid, years, only
  and: and, plus, including, as well as, especially
  or: or, such as, like, e.g
  knowing: >-
    experience*, knowledge*, know, knows, familiar*, proficien*, expertise, skill, skills, skilled, background, exposure,
    understanding, ability, able, fluen*, competen*, use, used, using, worked, certified, trained
  wishing: >-
    to learn, interested in learning, wish to, hope to, hoping to, i plan to, planning to, would like to, want to,
    studying for, currently learning, working towards, working toward
  filler: >-
    strong, excellent, good, great, solid, proven, demonstrated, deep, basic, advanced, extensive, prior, previous,
    relevant, related, similar, equivalent, hands, working, practical, professional, track record, ideal, successful,
    candidate*, applicant*, someone, person, looking, seeking, hiring, bring, hold, holds, possess, valid, current,
    highly, strongly, considered, least, one, field, role, position, job, nice, comfortable, degree, big, essential,
    year, years, expert, command, colleague, written, verbal, oral, b1, b2, c1, c2
  must: must, require*, need*, essential, mandatory, at least, minimum, should have, you have
  demands: you must, must have, must know, must hold, is required, are required, you need, you will need, you'll need
  seeking: looking for, seeking, seek, seeks, hiring
  having: with, who
  purposes: to join, to help, to lead, to work, to support, to build, to run, to manage
  may: >-
    prefer*, nice to have, nice-to-have*, a plus, a big plus, bonus, desirable, desired, ideally, advantage*, an asset,
    optional, helpful, beneficial, good to have
  duties: you will, you'll, will be, responsible for
  company: we, our, us, founded, headquartered
  offers: >-
    we offer, we provide, affirmative action, discriminat*,
    accommodation*, paid time off, paid leave, pto, 401, health insurance, dental and vision, free lunch*,
    competitive salary, competitive pay, salary range, pay range, per hour, per year, signing bonus, annual bonus,
    stock options, to apply, send your, submit your, privacy notice, you will receive,
    you will get, you'll get, you will enjoy, learning budget, training budget, gym membership
  formalities: >-
    equal opportunit*, equal employment, regardless of, without regard, reasonable accommodation*, your application,
    apply now, apply online, background check*, drug screen*, drug test*, criminal record*, criminal history
  terms: >-
    location, salary, pay, hours, schedule, shift, start, start date, department, reports to, contract, type, job type,
    employment type, contact, ubicacion, standort, lieu, local, sede, locatie
  offers_heading: benefit*, perks, offer*, compensation, salary, pay, culture, apply, opportunity, values, mission, get
  may_heading: prefer*, nice, bonus, plus, pluses, desirable, desired, optional, extra, additional
  duties_heading: responsibilit*, duties, role, do, doing, tasks, position, job, overview, summary, description, functions, day
  must_heading: requir*, qualification*, must, skills, experience, bring, need*, looking, essential*, profile, competenc*, education
  any_heading: key, main, minimum, basic, core, technical, haves, points, join, work, equal, knowledge, abilities, good, criteria, here, it, us, company
  traits: >-
    young*, youthful, mature, recent grad*, new grad*, fresh grad*, digital native*, years old, years of age, age, aged,
    retired, able-bodied, able bodied, in good health, physically fit, native, childless, no children, attractive,
    nationals, an accent, no accent
  seniority: senior, junior, sr, jr, principal, trainee, entry, level, mid, i, ii, iii, iv, remote, hybrid, full, part, time
  years: years, year, yrs
  present: present, current, now, today, date
  schooling: education*, universit*, college, school, bachelor*, master, masters, degree, diploma, phd
es:
  stemmer: spanish
  function: >-
    el, la, los, las, un, una, unos, unas, y, e, o, u, de, del, al, a, en, con, sin, por, para, que, como, se, su, sus, es,
    son, ser, fue, ha, he, han, tengo, tiene, lo, le, mi, mis, tu, yo, ella, no, ni, mas, muy, entre, sobre, durante, este,
    esta, pero, nuestro, nuestra, tambien
  links: de, del, al, la, los, las, en, a, por
  negations: no, sin, nunca, ni, ningun*, carezco
  contrasts: pero, aunque, sino, amplia, anos
  and: y, e, incluyendo, como
  or: o, u
  knowing: experiencia*, conocimiento*, dominio, capacidad*, habilidad*, conozco, usado, utilizado, trabajado, familiariz*
  wishing: quiero aprender, gustaria aprender, ganas de aprender, deseo aprender
  filler: amplia, solid*, buen*, excelente*, demostrable, previa, avanzad*, alto, nivel, candidat*, persona, tener, menos, muy
  must: imprescindible*, requiere*, requerid*, necesari*, obligatori*, debe*, minim*, al menos
  seeking: buscamos, se busca
  having: con, que
  may: deseable*, valorara*, valorable*, preferible*, preferente*, idealmente
  duties: seras, encargaras, responsable de
  company: somos, nuestra, nuestro, fundada
  offers: ofrecemos, igualdad de oportunidades, salario competitivo, seguro medico, dias de vacaciones, envia tu
  offers_heading: beneficios, ofrecemos, ofrece, salario, empresa, nosotros, somos, condiciones
  may_heading: deseable*, valor*
  duties_heading: funciones, responsabilidades, tareas, puesto, haras, descripcion
  must_heading: requisitos, perfil, buscamos, habilidades, experiencia, conocimientos, requerid*
  any_heading: minimos, principales, quienes
  traits: joven*, hombre*, mujer*, varon*, edad, solter*, casad*, nativ*, buena presencia, recien graduad*, catolic*
  years: anos, ano
  present: actualidad, presente, hoy, actual
  schooling: educacion, formacion, grado, licenciatura, instituto
de:
  stemmer: german
  function: >-
    der, die, das, den, dem, des, ein, eine, einer, einen, einem, und, oder, in, im, an, am, auf, aus, bei, mit, ohne, von,
    vom, zu, zum, zur, fur, uber, als, ist, sind, war, hat, habe, haben, hast, wird, werden, ich, er, sie, wir, du, ihr, ihre,
    sein, seine, dein, deine, unser, unsere, nicht, kein, keine, sowie, auch, sehr, aber, wie, nach, durch
  links: von, der, des
  negations: nicht, kein*, ohne, nie, niemals
  contrasts: aber, jedoch, sondern, jahre
  and: und, sowie, insbesondere
  or: oder, bzw
  knowing: erfahrung*, berufserfahrung*, kenntnis*, vorkenntnis*, umgang, fahigkeit*, vertraut, gearbeitet
  wishing: mochte lernen, mochte ich
  filler: gut*, fundiert*, sicher, sicheren, sicherer, mehrjahrig*, praktisch*, abgeschlossen*, verfug*, bringst, bringen
  must: erforderlich, voraussetzung*, mindestens, muss*, zwingend
  seeking: suchen
  having: mit
  may: wunschenswert, von vorteil, idealerweise, bevorzugt
  duties: verantwort*
  company: wir, unser*, gegrundet
  offers: wir bieten, chancengleichheit, urlaubstage, tage urlaub, bewerbung*, attraktive vergutung
  offers_heading: bieten, vorteile, uns, unternehmen, angebot, gehalt
  may_heading: wunschenswert, vorteil
  duties_heading: aufgaben*, tatigkeit*, stelle*
  must_heading: anforderung*, profil, qualifikation*, voraussetzung*, mitbring*, kenntnisse
  any_heading: was
  traits: jung*, mannlich*, weiblich*, frau, frauen, mann, manner, jahre alt, ledig, verheiratet, muttersprach*, christlich*
  years: jahre, jahren, jahr
  present: heute, aktuell, jetzt
  schooling: ausbildung, studium, hochschule, schule
fr:
  stemmer: french
  function: >-
    le, la, les, l, un, une, des, du, de, d, et, ou, a, au, aux, en, dans, avec, sans, pour, par, sur, que, qui, est, sont, ai,
    avez, etes, je, j, il, elle, nous, vous, son, sa, ses, votre, vos, notre, nos, ce, cette, ne, n, pas, tres, mais
  links: de, des, du, d, la, l
  negations: pas, sans, jamais, aucun*
  contrasts: mais, cependant, ans
  and: et, notamment, ainsi que
  or: ou
  knowing: connaissance*, maitris*, capacite*, utilise
  wishing: souhaite apprendre, envie d'apprendre
  filler: bon, bonne*, solide*, excellent*, confirme*, moins, justifiez
  must: requis*, exige*, indispensable*, obligatoire*, au moins
  seeking: recherchons
  having: avec, qui
  may: souhait*, un plus, un atout, apprecie*, idealement
  duties: serez, charge de
  company: nous, notre, fondee
  offers: nous offrons, egalite des chances, mutuelle, tickets restaurant, postuler
  offers_heading: avantages, offrons, entreprise, nous, remuneration, salaire
  may_heading: atout*, souhait*
  duties_heading: missions, responsabilites, taches, poste
  must_heading: profil, exigences, prerequis, requis*, recherche
  any_heading: propos, principales
  traits: jeune*, homme*, femme*, celibataire*, marie, mariee, langue maternelle
  years: ans, annees, an
  present: aujourd, actuel
  schooling: formation, ecole, licence
pt:
  stemmer: portuguese
  function: >-
    o, a, os, as, um, uma, e, ou, de, do, da, dos, das, em, no, na, nos, nas, ao, com, sem, por, pelo, pela, para, que, como,
    se, seu, sua, sao, foi, tem, tenho, eu, ele, ela, voce, nao, mais, muito, mas, nosso, nossa
  links: de, do, da, dos, das, ao
  negations: nao, sem, nunca, nenhum*
  contrasts: mas, porem, anos
  and: e, incluindo
  or: ou
  knowing: experiencia*, conhecimento*, dominio, capacidade*, habilidade*
  wishing: quero aprender, gostaria de aprender
  filler: boa, bom, bons, solid*, excelente*, comprovada, avancad*, menos, ter
  must: obrigatori*, necessari*, exigid*, minim*, pelo menos
  seeking: procuramos
  having: com
  may: desejave*, diferencia*, preferencia*
  duties: responsavel por
  company: somos, nossa, nosso
  offers: oferecemos, igualdade de oportunidades, plano de saude, vale refeicao
  offers_heading: beneficios, oferecemos, empresa, nos, salario
  may_heading: desejave*, diferencia*
  duties_heading: responsabilidades, atividades, funcoes, vaga
  must_heading: requisitos, qualificacoes, perfil
  any_heading: sobre, principais
  traits: jove*, homem, homens, mulher*, idade, solteir*, casad*, nativ*, boa aparencia
  years: anos, ano
  present: atual, presente, hoje
  schooling: educacao, formacao, faculdade
it:
  stemmer: italian
  function: >-
    il, lo, la, i, gli, le, l, un, una, uno, e, ed, o, di, del, della, dei, delle, degli, dell, a, al, alla, da, in, nel,
    nella, con, senza, su, per, che, come, si, sono, ha, ho, io, lui, lei, suo, sua, non, piu, molto, ma, nostro, nostra
  links: di, del, della, dei, delle, degli, dell
  negations: non, senza, mai, nessun*
  contrasts: ma, tuttavia, anni
  and: e, ed, inclus*
  or: o, oppure
  knowing: esperienz*, conoscenz*, capacita, padronanza
  wishing: vorrei imparare, voglio imparare
  filler: buon*, ottim*, solid*, pregressa, comprovata
  must: richiest*, necessari*, obbligatori*, almeno
  seeking: cerchiamo
  having: con
  may: gradit*, preferibil*, preferenzial*
  duties: occupera*
  company: siamo, nostra, nostro
  offers: offriamo, pari opportunita, ambo i sessi, buoni pasto
  offers_heading: offriamo, azienda, siamo, retribuzione
  may_heading: gradit*, preferenzial*
  duties_heading: mansioni, responsabilita, attivita, ruolo
  must_heading: requisiti, profilo, competenze
  any_heading: chi, cosa, principali
  traits: giovan*, uomo, uomini, donna, donne, eta, celibe, nubile, madrelingua, bella presenza
  years: anni, anno
  present: oggi, presente, attuale
  schooling: istruzione, formazione, laurea
nl:
  stemmer: dutch
  function: >-
    de, het, een, en, of, van, in, op, aan, met, zonder, voor, bij, naar, uit, te, als, dat, die, is, zijn, ben, bent, heb,
    hebt, heeft, ik, hij, zij, ze, wij, we, je, jij, jouw, ons, onze, niet, geen, ook, zeer, maar, om
  links: van
  negations: niet, geen, zonder, nooit
  contrasts: maar, echter, jaar
  and: en, zoals
  or: of
  knowing: ervaring, werkervaring, kennis, vaardighe*
  wishing: wil leren, graag leren
  filler: goede, ruime, aantoonbare, uitstekende
  must: vereist*, minimaal, moet
  seeking: zoeken
  having: met
  may: pre, voorkeur, pluspunt*
  duties: verantwoordelijk
  company: wij, onze, ons
  offers: wij bieden, vakantiedagen, solliciteer*
  offers_heading: bieden, arbeidsvoorwaarden, ons, bedrijf, salaris
  may_heading: pre, pluspunt*
  duties_heading: taken, functie, werkzaamheden, doen
  must_heading: eisen, functie-eisen, functieeisen, vereisten, profiel, vragen
  any_heading: wat, over, ga
  traits: jong*, vrouw*, mannen, leeftijd, moedertaal
  years: jaar, jaren
  present: heden, nu
  schooling: opleiding*, hogeschool
ro:
  stemmer: romanian
  function: >-
    si, sau, de, la, in, cu, fara, pe, pentru, din, prin, dupa, a, al, ale, ai, un, o, unui, unei, cel, cea, cele, care, ce,
    ca, sa, se, este, sunt, fi, fost, am, are, au, va, vor, vei, eu, el, ea, noi, nu, mai, foarte, dar, despre, toate, privind
  links: de, a, al, ale
  negations: nu, fara, niciodata, nicio, niciun
  contrasts: dar, insa, ani
  and: si, inclusiv, precum
  or: sau
  knowing: experient*, cunost*, cunoaster*, abilitat*, capacitat*
  wishing: doresc sa invat, vreau sa invat
  filler: bun*, solid*, excelent*, dovedit*, avansat*, putin
  must: necesar*, obligatori*, trebuie, minim*, cel putin
  seeking: cautam
  having: cu
  may: avantaj*, preferabil*, de preferat, constituie un plus
  duties: vei, va
  company: suntem, noastra, nostru
  offers: oferim, egalitate de sanse, tichete de masa, salariu competitiv
  offers_heading: oferim, beneficii*, compani*, salariu, aplica*
  may_heading: avantaj*
  duties_heading: responsabilitati*, atributii*, sarcini*, rol*, descriere*
  must_heading: cerinte*, calificari*, abilitati*, competente*, necesar*, profil*
  any_heading: principale, cheie
  traits: tanar*, tiner*, barbat*, feme*, varsta, casatorit*, nativ*
  years: ani, an
  present: prezent
  schooling: educatie, studii, facultate*, liceu*
