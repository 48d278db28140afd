// The tokens of BNM. compiler/syntax/token_filter.cpp settles what depends on context: which newlines end
// a statement, which words are keywords where they stand, and which braces open a record.
// compiler/syntax/characters.cpp has already put ASCII for typographic signs.
lexer grammar BnmLexer;

tokens {
  RECORD_OPEN, RANGE_TO_END,
  IMPORT, EXTERN, PARAM, DATA, DISTRIBUTION, POPULATION, MODEL, SAMPLER, EXPERIMENT,
  SUPPORT, STIMULUS, FACTOR, GIVEN, STATE, PHASE, REPORT, EXPECT, WITHIN, SWEEP, TRIALS, PLOT,
  NEURON, SYNAPSE, CIRCUIT, INPUT, GROUP, CONNECT, BY, WHERE, USING, CLAUSE, ON, WORD, HOLDS
}

FN: 'fn';
MUT: 'mut';
IF: 'if';
THEN: 'then';
ELSE: 'else';
FOR: 'for';
IN: 'in';
WHILE: 'while';
BREAK: 'break';
CONTINUE: 'continue';
RETURN: 'return';
AND: 'and';
OR: 'or';
NOT: 'not';
TRUE: 'true';
FALSE: 'false';

PAREN_OPEN: '(';
PAREN_CLOSE: ')';
BRACKET_OPEN: '[';
BRACKET_CLOSE: ']';
BRACE_OPEN: '{';
BRACE_CLOSE: '}';
COMMA: ',';
COLON: ':';
SEMICOLON: ';';
DOT: '.';
RANGE: '..';
ARROW: '->';
MAPS_TO: '=>';
ASSIGN: '=';
UPDATE: '+=' | '-=' | '*=' | '/=';
TILDE: '~';
PLUS: '+';
MINUS: '-';
STAR: '*';
SLASH: '/';
FLOOR_SLASH: '//';
CARET: '^';
AT: '@';
PERCENT: '%';
PRIME: '\'';
COMPARE: '==' | '!=' | '<' | '<=' | '>' | '>=';

INT: DIGITS;
// A digit must follow the point, or `0..n` would start with the float `0.`.
FLOAT: DIGITS? '.' DIGITS EXPONENT? | DIGITS EXPONENT;
STRING: '"' (~["\\\r\n] | '\\' ~[\r\n])* '"';
NAME: [\p{L}_] [\p{L}\p{M}\p{N}_]* | '\u00B0';

NEWLINE: '\r'? '\n';
COMMENT: '#' ~[\r\n]* -> skip;
SPACE: [ \t]+ -> skip;
UNKNOWN: .;

fragment DIGITS: [0-9]+ ('_' [0-9]+)*;
fragment EXPONENT: [eE] [+\-]? [0-9]+;
