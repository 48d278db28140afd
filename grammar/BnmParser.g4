// The syntax of BNM. One rule covers every statement; the elaborator says where each may stand.
parser grammar BnmParser;

options { tokenVocab = BnmLexer; }

file: statements EOF;
block: '{' statements '}';
statements: statement? (separator statement?)*;
separator: NEWLINE | ';';

statement
  : IMPORT STRING                                                  # Import
  | EXTERN FN NAME parameters '->' type                            # Extern
  | FN NAME parameters ('=' expression | block)                    # Function
  | kind = (DISTRIBUTION | POPULATION | MODEL | SAMPLER | NEURON | SYNAPSE | CIRCUIT) NAME parameters?
      (FOR subject = NAME | USING expression)? block                                  # Declaration
  | INPUT NAME ':' type                                            # Input
  | GROUP NAME ('[' subscript ']')? '=' expression                 # Members
  | CONNECT (NAME ':')? expression '->' expression wiring* block?  # Connect
  | CLAUSE WORD* expression (HOLDS NAME (',' NAME)*)? block?       # Clause
  | ON NAME block                                                  # On
  | PHASE block                                                    # Phase
  | FACTOR expression                                              # Factor
  | EXPERIMENT NAME block                                          # Experiment
  | kind = (PARAM | DATA | MUT) NAME (':' type)? '=' expression    # Qualified
  | SUPPORT expression                                             # Support
  | STIMULUS binder                                                # Stimulus
  | (REPORT | PLOT) subject = expression (':' type)? ('=' value = expression)?  # Report
  | EXPECT claim = expression (WITHIN tolerance = expression '%'?)?    # Expect
  | FOR binders block                                              # For
  | WHILE expression block                                         # While
  | kind = (BREAK | CONTINUE)                                      # Jump
  | RETURN expression                                              # Return
  | STATE? target = expression (':' type)? (op = ('=' | '~' | UPDATE) value = expression)?  # Plain
  ;

wiring: (BY | WHERE) expression | USING expression (',' expression)*;
parameters: '(' (parameter (',' parameter)* ','?)? ')';
parameter: NAME (':' type)? ('=' expression)?;
binders: binder (',' binder)*;
binder: NAME IN expression;

type: (unit | RECORD_OPEN typedField (',' typedField)* ','? '}') ('[' expression (',' expression)* ']')?;
typedField: NAME ':' type;
unit: unitFactor (ops += (STAR | '/') unitFactor)*;
unitFactor: (NAME | INT | '(' unit ')') ('^' exponent)?;
exponent: MINUS? (INT | FLOAT) | '(' MINUS? (INT | FLOAT) ('/' denominator = INT)? ')';

// From the tightest binding to the loosest.
expression
  : value = (INT | FLOAT) (NAME | '(' unit ')')?                   # Number
  | STRING                                                         # Text
  | value = (TRUE | FALSE)                                         # Truth
  | NAME                                                           # Name
  | '(' expression ')'                                             # Group
  | '[' (expression ((FOR binders)+ (IF filter = expression)? ','? | (',' expression)* ','?))? ']'  # Array
  | RECORD_OPEN (field (',' field)* ','?)? '}'                     # Record
  | block                                                          # Nested
  | SWEEP binders block                                            # Sweep
  | TRIALS expression block                                        # Trials
  | branches                                                       # IfBlock
  | expression '(' (argument (',' argument)* ','?)? ')'            # Call
  | expression GIVEN '(' (argument (',' argument)* ','?)? ')'      # Given
  | expression '[' subscript (',' subscript)* ','? ']'             # Index
  | expression '.' NAME                                            # Member
  | expression PRIME                                               # Prime
  | <assoc = right> expression op = '^' expression                 # Binary
  | op = (MINUS | '+') expression                                  # Unary
  | expression op = (STAR | '/' | '//' | '@') expression           # Binary
  | expression op = ('+' | MINUS) expression                       # Binary
  | expression op = '..' expression                                # Binary
  | expression op = COMPARE expression                             # Binary
  | op = NOT expression                                            # Unary
  | expression op = AND expression                                 # Binary
  | expression op = OR expression                                  # Binary
  | IF expression THEN expression ELSE expression                  # IfThen
  | (NAME | parameters) '=>' expression                            # Lambda
  ;

branches: IF expression block (ELSE (block | branches))?;
field: NAME (':' expression)?;
argument: (NAME '=')? expression;
subscript: ':' | binder | '..' last = expression | first = expression RANGE_TO_END?;
