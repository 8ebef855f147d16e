info:
  description: 'Computerized adaptive testing. Send a key as `Authorization: Bearer KEY`. Faults are RFC
    9457 problem documents. After a 429 or a 503, wait for `Retry-After` seconds and send the same request
    again.'
  title: Steelyard
  version: 0.1.0
security:
- key: []
paths:
  /docs:
    get:
      operationId: get_reference
      summary: The API reference as a page, which loads nothing else.
      tags:
      - This reference
      x-access: public
      parameters: []
      responses:
        '200':
          description: Success.
          content:
            text/html:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Problem'
      security: []
  /healthz:
    get:
      operationId: check_health
      summary: Whether this worker is alive.
      tags:
      - Service status
      x-access: public
      parameters: []
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
        default:
          $ref: '#/components/responses/Problem'
      security: []
  /openapi.yaml:
    get:
      operationId: get_openapi
      summary: The OpenAPI document.
      tags:
      - This reference
      x-access: public
      parameters: []
      responses:
        '200':
          description: Success.
          content:
            application/yaml: {}
        default:
          $ref: '#/components/responses/Problem'
      security: []
  /readyz:
    get:
      operationId: check_readiness
      summary: Whether this worker can store answers.
      tags:
      - Service status
      x-access: public
      parameters: []
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        default:
          $ref: '#/components/responses/Problem'
      security: []
  /v1/audit:
    get:
      operationId: list_audit
      summary: Who changed what, newest first.
      tags:
      - Keys and audit
      x-access: manage
      parameters:
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditEntryPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/banks:
    get:
      operationId: list_banks
      summary: List banks.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BankPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/banks/{bank}:
    delete:
      operationId: delete_bank
      summary: Delete a bank. One that has tests or results needs force=true, which deletes them too.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: force
        description: Delete results too.
        schema:
          type: boolean
          default: false
        required: false
      responses:
        '204':
          description: Done.
        default:
          $ref: '#/components/responses/Problem'
    get:
      operationId: get_bank
      summary: Read a bank's version, counts and settings.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: version
        description: 'Default: the newest.'
        schema:
          type: integer
          default: null
          minimum: 1
          maximum: 2147483648
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Bank'
        default:
          $ref: '#/components/responses/Problem'
    patch:
      operationId: configure_bank
      summary: Change a bank's settings.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: header
        name: If-Match
        description: Change only this version, such as "3". Another one gives 412.
        schema:
          type: string
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Bank'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BankSettings'
    put:
      operationId: upload_bank
      summary: Make a bank, or update it from a file of all its items.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: header
        name: If-Match
        description: Change only this version, such as "3". Another one gives 412.
        schema:
          type: string
      - in: query
        name: dialect
        description: The program that wrote the file, if it is not recognised.
        schema:
          type: string
          enum:
          - table
          - catr
          - mirt
          - tam
          - erm
          - testdesign
          - catquiz
          - winsteps
          - flexmirt
          - gift
          - aiken
        required: false
      - in: query
        name: model
        description: The model that was fitted, where the columns do not show it.
        schema:
          type: string
          enum:
          - rasch
          - pcm
          - gpcm
          - grm
        required: false
      - in: query
        name: metric
        description: 'The constant D that the slopes assume: 1 (the default), 1.7 or 1.702.'
        schema:
          type: number
        required: false
      - in: query
        name: lowest_level
        description: The lowest level of the Moodle adaptive quiz, to read adpq_ tags.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      - in: query
        name: highest_level
        description: The highest level of that quiz.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      - in: query
        name: umean
        description: Winsteps' UMEAN, if measures were rescaled.
        schema:
          type: number
        required: false
      - in: query
        name: uscale
        description: Winsteps' USCALE, if measures were rescaled.
        schema:
          type: number
        required: false
      - in: query
        name: id_column
        description: The column of item ids, if it has an unusual name.
        schema:
          type: string
        required: false
      - in: query
        name: tags
        description: Columns to keep as tags.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: features
        description: Columns to keep as features.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: ignore
        description: Columns not to read.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: encoding
        description: 'If not UTF-8, UTF-16 or Windows-1252: cp1251, gbk...'
        schema:
          type: string
        required: false
      - in: query
        name: sheet
        description: 'The sheet of a workbook. Default: the first table.'
        schema:
          type: string
        required: false
      - in: query
        name: dry_run
        description: Show what would be stored, and store nothing.
        schema:
          type: boolean
        required: false
      - in: query
        name: force
        description: Go ahead although content or calibration is discarded.
        schema:
          type: boolean
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UploadReport'
        default:
          $ref: '#/components/responses/Problem'
      description: Items merge by field, and omitted ones are removed. An upload that would discard content
        or calibration is refused with 409 and the list, unless force=true. The body is JSON or a bank
        file. To join a parameter table to a file of questions, send a multipart form with the parts `file`
        and `parameters`.
      requestBody:
        required: true
        content:
          text/csv:
            schema:
              type: string
              format: binary
          application/octet-stream:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              $ref: '#/components/schemas/BankUpload'
  /v1/banks/{bank}/calibrations:
    post:
      operationId: start_calibration
      summary: Calibrate a bank on the answers given to it.
      tags:
      - Calibrating a bank on its own log
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      description: 'The job changes nothing. Its result is a proposal: `changes` to items, each with `before`
        and `after`, the items `held_back` and why, the `model_comparison`, the examinees'' `population`,
        and how the `scale` was kept.'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CalibrationRequest'
  /v1/banks/{bank}/calibrations/{job}/apply:
    post:
      operationId: apply_calibration
      summary: Apply a calibration's proposal as a new version of the bank.
      tags:
      - Calibrating a bank on its own log
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: path
        name: job
        schema:
          type: string
          minLength: 1
        required: true
      - in: header
        name: If-Match
        description: Change only this version, such as "3". Another one gives 412.
        schema:
          type: string
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Bank'
        default:
          $ref: '#/components/responses/Problem'
      description: Held-back items and the population change only on request. Sending it again changes
        nothing. It gives 409 if the bank's scored items have changed since, or an item to activate now
        misfits.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Application'
  /v1/banks/{bank}/corrections:
    post:
      operationId: correct_item
      summary: Rekey or drop an item, and reissue the results that it entered.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CorrectionJob'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CorrectionRequest'
  /v1/banks/{bank}/export:
    get:
      operationId: export_bank
      summary: Export a bank as a file that uploads as it is. Only JSON carries the bank's settings.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: version
        description: 'Default: the newest.'
        schema:
          type: integer
          default: null
          minimum: 1
          maximum: 2147483648
        required: false
      - in: query
        name: format
        schema:
          type: string
          default: json
          enum:
          - json
          - csv
        required: false
      responses:
        '200':
          description: Success.
          content:
            text/csv:
              schema:
                type: string
            application/json:
              schema:
                $ref: '#/components/schemas/BankUpload'
        default:
          $ref: '#/components/responses/Problem'
  /v1/banks/{bank}/health:
    post:
      operationId: check_bank_health
      summary: Check a bank against the answers given to it.
      tags:
      - The health of a bank
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      description: The job's result has each item's `verdict` and `flags`, with its fit, drift, options,
        DIF and exposure, and the bank's `reliability` and `coverage`. Its `report_url` shows them as
        a page.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/HealthRequest'
  /v1/banks/{bank}/items:
    get:
      operationId: list_items
      summary: List a bank's items, in the order in which they joined it.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: version
        description: 'Default: the newest.'
        schema:
          type: integer
          default: null
          minimum: 1
          maximum: 2147483648
        required: false
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: status
        schema:
          type: string
          default: null
          enum:
          - active
          - trial
          - retired
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ItemPage'
        default:
          $ref: '#/components/responses/Problem'
    post:
      operationId: add_items
      summary: Add items, and merge those with the same ids by field. All others stay.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: header
        name: If-Match
        description: Change only this version, such as "3". Another one gives 412.
        schema:
          type: string
      - in: query
        name: dialect
        description: The program that wrote the file, if it is not recognised.
        schema:
          type: string
          enum:
          - table
          - catr
          - mirt
          - tam
          - erm
          - testdesign
          - catquiz
          - winsteps
          - flexmirt
          - gift
          - aiken
        required: false
      - in: query
        name: model
        description: The model that was fitted, where the columns do not show it.
        schema:
          type: string
          enum:
          - rasch
          - pcm
          - gpcm
          - grm
        required: false
      - in: query
        name: metric
        description: 'The constant D that the slopes assume: 1 (the default), 1.7 or 1.702.'
        schema:
          type: number
        required: false
      - in: query
        name: lowest_level
        description: The lowest level of the Moodle adaptive quiz, to read adpq_ tags.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      - in: query
        name: highest_level
        description: The highest level of that quiz.
        schema:
          type: integer
          minimum: 0
          maximum: 1000000
        required: false
      - in: query
        name: umean
        description: Winsteps' UMEAN, if measures were rescaled.
        schema:
          type: number
        required: false
      - in: query
        name: uscale
        description: Winsteps' USCALE, if measures were rescaled.
        schema:
          type: number
        required: false
      - in: query
        name: id_column
        description: The column of item ids, if it has an unusual name.
        schema:
          type: string
        required: false
      - in: query
        name: tags
        description: Columns to keep as tags.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: features
        description: Columns to keep as features.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: ignore
        description: Columns not to read.
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: encoding
        description: 'If not UTF-8, UTF-16 or Windows-1252: cp1251, gbk...'
        schema:
          type: string
        required: false
      - in: query
        name: sheet
        description: 'The sheet of a workbook. Default: the first table.'
        schema:
          type: string
        required: false
      - in: query
        name: dry_run
        description: Show what would be stored, and store nothing.
        schema:
          type: boolean
        required: false
      - in: query
        name: force
        description: Go ahead although content or calibration is discarded.
        schema:
          type: boolean
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UploadReport'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          text/csv:
            schema:
              type: string
              format: binary
          application/octet-stream:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              $ref: '#/components/schemas/BankUpload'
  /v1/banks/{bank}/items/{item}:
    get:
      operationId: get_item
      summary: Read an item, with its live rating once it has answers.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: path
        name: item
        schema:
          type: string
          minLength: 1
        required: true
      - in: query
        name: version
        description: 'Default: the newest.'
        schema:
          type: integer
          default: null
          minimum: 1
          maximum: 2147483648
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Item'
        default:
          $ref: '#/components/responses/Problem'
    patch:
      operationId: change_item
      summary: 'Change some fields of an item. `{"status": "retired"}` retires it.'
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: path
        name: item
        schema:
          type: string
          minLength: 1
        required: true
      - in: header
        name: If-Match
        description: Change only this version, such as "3". Another one gives 412.
        schema:
          type: string
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Bank'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ItemChanges'
  /v1/banks/{bank}/promotions:
    post:
      operationId: promote_trials
      summary: Make scored items of trial items that are ready.
      tags:
      - Field testing
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: header
        name: If-Match
        description: Change only this version, such as "3". Another one gives 412.
        schema:
          type: string
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Promotion'
        default:
          $ref: '#/components/responses/Problem'
      description: Their ratings are frozen in a new version of the bank. If none is ready, nothing changes.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PromotionRequest'
  /v1/banks/{bank}/restore:
    post:
      operationId: restore_bank
      summary: Save an earlier version's items and settings as a new version.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: header
        name: If-Match
        description: Change only this version, such as "3". Another one gives 412.
        schema:
          type: string
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RestoreReport'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Restore'
  /v1/banks/{bank}/scores:
    post:
      operationId: score_responses
      summary: Estimate an ability from responses, storing nothing.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: version
        description: 'Default: the newest.'
        schema:
          type: integer
          default: null
          minimum: 1
          maximum: 2147483648
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Score'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Scoring'
  /v1/banks/{bank}/text-scale:
    delete:
      operationId: unlink_text_scale
      summary: Remove a bank's link to the text measure.
      tags:
      - Texts
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '204':
          description: Done.
        default:
          $ref: '#/components/responses/Problem'
    get:
      operationId: get_text_scale
      summary: Read the constants that link the text measure to a bank.
      tags:
      - Texts
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TextScale'
        default:
          $ref: '#/components/responses/Problem'
    put:
      operationId: link_text_scale
      summary: Put the text measure on a bank's scale.
      tags:
      - Texts
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TextScale'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TextLink'
  /v1/banks/{bank}/trials:
    get:
      operationId: list_trials
      summary: List trial items with their rating, fit and readiness.
      tags:
      - Field testing
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: state
        schema:
          type:
          - string
          - 'null'
          default: null
          enum:
          - collecting
          - ready
          - misfit
          - null
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TrialPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/banks/{bank}/versions:
    delete:
      operationId: delete_bank_versions
      summary: Delete old versions before they expire. The newest two and those in use stay.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeletedVersions'
        default:
          $ref: '#/components/responses/Problem'
    get:
      operationId: list_bank_versions
      summary: List the versions of a bank that are kept, newest first.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BankVersionPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/banks/{bank}/withdrawals:
    post:
      operationId: withdraw_item
      summary: Retire an item at once. Running sessions stop giving it and stop counting it.
      tags:
      - Banks and items
      x-access: manage
      parameters:
      - in: path
        name: bank
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Bank'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Withdrawal'
  /v1/conjoint-checks:
    post:
      operationId: check_conjoint
      summary: Test single and double cancellation, as a job.
      tags:
      - Conjoint checks
      x-access: manage
      parameters:
      - in: query
        name: axiom
        description: Double cancellation includes single.
        schema:
          type: string
          default: double
          enum:
          - double
          - single
        required: false
      - in: query
        name: rows
        description: Ability groups to pool responses into.
        schema:
          type: integer
          minimum: 3
          maximum: 100
        required: false
      - in: query
        name: columns
        description: Item groups to pool responses into.
        schema:
          type: integer
          minimum: 3
          maximum: 100
        required: false
      - in: query
        name: submatrices
        description: If the table has more, this many are drawn at random.
        schema:
          type: integer
          default: 2000
          minimum: 1
          maximum: 20000
        required: false
      - in: query
        name: replicates
        description: Simulated tables behind the verdict.
        schema:
          type: integer
          default: 199
          minimum: 19
          maximum: 1999
        required: false
      - in: query
        name: seed
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 9223372036854775807
        required: false
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      description: The body is a table of counts, or a file of counts or of right-or-wrong responses.
      requestBody:
        required: true
        content:
          text/csv:
            schema:
              type: string
              format: binary
          application/octet-stream:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              $ref: '#/components/schemas/Counts'
  /v1/deliveries:
    get:
      operationId: list_deliveries
      summary: List the webhook events and grades that have not arrived, oldest first.
      tags:
      - Webhooks and deliveries
      x-access: manage
      parameters:
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: status
        description: A failed one has been given up.
        schema:
          type: string
          default: pending
          enum:
          - pending
          - failed
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeliveryPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/deliveries/retry:
    post:
      operationId: retry_failed_deliveries
      summary: Send again all that were given up.
      tags:
      - Webhooks and deliveries
      x-access: manage
      parameters: []
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Retried'
        default:
          $ref: '#/components/responses/Problem'
  /v1/deliveries/{delivery}:
    delete:
      operationId: discard_delivery
      summary: Drop one without sending it.
      tags:
      - Webhooks and deliveries
      x-access: manage
      parameters:
      - in: path
        name: delivery
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '204':
          description: Done.
        default:
          $ref: '#/components/responses/Problem'
  /v1/deliveries/{delivery}/retry:
    post:
      operationId: retry_delivery
      summary: Send one now, whether it is waiting or was given up.
      tags:
      - Webhooks and deliveries
      x-access: manage
      parameters:
      - in: path
        name: delivery
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
        default:
          $ref: '#/components/responses/Problem'
  /v1/examinees/{examinee}:
    delete:
      operationId: delete_examinee
      summary: Delete an examinee's sessions and practice history.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: examinee
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Deleted'
        default:
          $ref: '#/components/responses/Problem'
    get:
      operationId: list_examinee_sessions
      summary: List an examinee's sessions in all tests, oldest first.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: examinee
        schema:
          type: string
          minLength: 1
        required: true
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SessionSummaryPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/jobs:
    get:
      operationId: list_jobs
      summary: List jobs, newest first.
      tags:
      - Jobs
      x-access: manage
      parameters:
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/jobs/{job}:
    get:
      operationId: get_job
      summary: Read a job's progress, and its result or error once it has ended.
      tags:
      - Jobs
      x-access: manage
      parameters:
      - in: path
        name: job
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
  /v1/jobs/{job}/cancel:
    post:
      operationId: cancel_job
      summary: Cancel a job.
      tags:
      - Jobs
      x-access: manage
      parameters:
      - in: path
        name: job
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      description: One that has ended already stays as it is.
  /v1/jobs/{job}/report:
    get:
      operationId: get_job_report
      summary: Read a finished job's report, a self-contained page.
      tags:
      - Jobs
      x-access: manage
      parameters:
      - in: path
        name: job
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            text/html:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Problem'
  /v1/keys:
    get:
      operationId: list_keys
      summary: List keys, without their secrets.
      tags:
      - Keys and audit
      x-access: manage
      parameters:
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyPage'
        default:
          $ref: '#/components/responses/Problem'
    post:
      operationId: create_key
      summary: Make a key.
      tags:
      - Keys and audit
      x-access: manage
      parameters: []
      responses:
        '201':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
        default:
          $ref: '#/components/responses/Problem'
      description: A tenant exists as soon as it has a key.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewKey'
  /v1/keys/{key}:
    delete:
      operationId: revoke_key
      summary: Revoke a key by its id.
      tags:
      - Keys and audit
      x-access: manage
      parameters:
      - in: path
        name: key
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '204':
          description: Done.
        default:
          $ref: '#/components/responses/Problem'
      description: Every worker refuses it within two seconds.
  /v1/lti/invitations:
    post:
      operationId: invite_lti_platform
      summary: Make an address at which one platform can register itself, within a week.
      tags:
      - LTI platforms
      x-access: manage
      parameters: []
      responses:
        '201':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Invitation'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InvitationRequest'
  /v1/lti/platforms:
    get:
      operationId: list_lti_platforms
      summary: List registered platforms.
      tags:
      - LTI platforms
      x-access: manage
      parameters:
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RegistrationPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/lti/platforms/{platform}:
    delete:
      operationId: delete_lti_platform
      summary: End a registration. Its sessions stay.
      tags:
      - LTI platforms
      x-access: manage
      parameters:
      - in: path
        name: platform
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '204':
          description: Done.
        default:
          $ref: '#/components/responses/Problem'
    get:
      operationId: get_lti_platform
      summary: Read a registration.
      tags:
      - LTI platforms
      x-access: manage
      parameters:
      - in: path
        name: platform
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Registration'
        default:
          $ref: '#/components/responses/Problem'
    put:
      operationId: register_lti_platform
      summary: Register a platform by hand, or change its registration.
      tags:
      - LTI platforms
      x-access: manage
      parameters:
      - in: path
        name: platform
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Registration'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Platform'
  /v1/lti/tool:
    get:
      operationId: get_lti_tool
      summary: The addresses and key to enter in a platform.
      tags:
      - LTI platforms
      x-access: manage
      parameters: []
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tool'
        default:
          $ref: '#/components/responses/Problem'
  /v1/lti/tool/rotate:
    post:
      operationId: rotate_lti_key
      summary: Sign with a new key. The old one stays published for a week.
      tags:
      - LTI platforms
      x-access: manage
      parameters: []
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tool'
        default:
          $ref: '#/components/responses/Problem'
  /v1/predictors:
    get:
      operationId: list_predictors
      summary: List predictors.
      tags:
      - Predictors
      x-access: manage
      parameters:
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PredictorSummaryPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/predictors/{predictor}:
    delete:
      operationId: delete_predictor
      summary: Delete a predictor. One that a bank or a test names needs force=true.
      tags:
      - Predictors
      x-access: manage
      parameters:
      - in: path
        name: predictor
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: force
        description: Delete results too.
        schema:
          type: boolean
          default: false
        required: false
      responses:
        '204':
          description: Done.
        default:
          $ref: '#/components/responses/Problem'
    get:
      operationId: get_predictor
      summary: Read a predictor's evidence and rules.
      tags:
      - Predictors
      x-access: manage
      parameters:
      - in: path
        name: predictor
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: version
        description: 'Default: the newest.'
        schema:
          type: integer
          minimum: 1
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Predictor'
        default:
          $ref: '#/components/responses/Problem'
    put:
      operationId: train_predictor
      summary: Train a predictor, or a new version of it.
      tags:
      - Predictors
      x-access: manage
      parameters:
      - in: path
        name: predictor
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: target
        description: 'The column to predict. Default: b, difficulty or target.'
        schema:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        required: false
      - in: query
        name: model
        schema:
          type: string
          enum:
          - anfis
          - linear
          - cart
          - perceptron
          - mean
        required: false
      - in: query
        name: features
        description: 'For a file: columns to use, with commas between.'
        schema:
          type: string
        required: false
      - in: query
        name: ignore
        description: 'For a file: columns to leave out, with commas between.'
        schema:
          type: string
        required: false
      - in: query
        name: group
        schema:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        required: false
      - in: query
        name: encoding
        description: 'For a file: its encoding, if it is misread.'
        schema:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        required: false
      - in: query
        name: sheet
        description: 'For a workbook: its sheet. Default: the first table.'
        schema:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        required: false
      - in: query
        name: missing
        description: 'For a file: codes for a missing value. `none` turns off their detection.'
        schema:
          type: array
          items:
            type: string
        required: false
        explode: true
        style: form
      - in: query
        name: search
        schema:
          type: boolean
        required: false
      - in: query
        name: embedding
        schema:
          type: boolean
        required: false
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      description: The body is JSON with rows, items or a bank, a bare array of rows, or a table file.
        The job's result is the evidence. The version in use serves until the new one is ready, and goes
        on if the training fails.
      requestBody:
        required: false
        content:
          text/csv:
            schema:
              type: string
              format: binary
          application/octet-stream:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              $ref: '#/components/schemas/Training'
  /v1/predictors/{predictor}/model:
    get:
      operationId: export_predictor
      summary: Download the model file, for `steelyard predict`.
      tags:
      - Predictors
      x-access: manage
      parameters:
      - in: path
        name: predictor
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: version
        description: 'Default: the newest.'
        schema:
          type: integer
          minimum: 1
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/octet-stream: {}
        default:
          $ref: '#/components/responses/Problem'
  /v1/predictors/{predictor}/predictions:
    post:
      operationId: predict_items
      summary: Predict from features or text, with an SD and the reasons.
      tags:
      - Predictors
      x-access: manage
      parameters:
      - in: path
        name: predictor
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: version
        description: 'Default: the newest.'
        schema:
          type: integer
          minimum: 1
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Predictions'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewItems'
  /v1/sessions/{session}:
    delete:
      operationId: delete_session
      summary: Delete a session.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '204':
          description: Done.
        default:
          $ref: '#/components/responses/Problem'
    get:
      operationId: get_session
      summary: Read a session as its examinee would find it.
      tags:
      - Sessions
      x-access: deliver
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
        default:
          $ref: '#/components/responses/Problem'
      description: An item whose time has expired is closed, unless the clock is `not_started`. To watch
        a timed session without that effect, read its record.
  /v1/sessions/{session}/accept:
    post:
      operationId: accept_late_answer
      summary: Count one of the `late_answers` in a session's record. A result is reissued.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Accept'
  /v1/sessions/{session}/add-time:
    post:
      operationId: add_session_time
      summary: Add time to an unfinished session.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      - in: header
        name: Idempotency-Key
        description: Up to 255 characters. A repeat with the same key gives the same session.
        schema:
          type: string
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AddTime'
  /v1/sessions/{session}/finish:
    post:
      operationId: finish_session
      summary: End a session now.
      tags:
      - Sessions
      x-access: deliver
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
        default:
          $ref: '#/components/responses/Problem'
      description: If its stopping rule is not yet met, the result is incomplete.
  /v1/sessions/{session}/pause:
    post:
      operationId: pause_session
      summary: Stop a session's clocks, and reject its responses until it is resumed.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Control'
  /v1/sessions/{session}/record:
    get:
      operationId: get_record
      summary: Read a session's steps, its design and every result that it has had.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SessionRecord'
        default:
          $ref: '#/components/responses/Problem'
  /v1/sessions/{session}/reopen:
    post:
      operationId: reopen_session
      summary: Continue a session that ran out of time, was abandoned or was finished early.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      - in: header
        name: Idempotency-Key
        description: Up to 255 characters. A repeat with the same key gives the same session.
        schema:
          type: string
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
        default:
          $ref: '#/components/responses/Problem'
      description: Its result is withdrawn, and stays in its record.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reopen'
  /v1/sessions/{session}/replay:
    get:
      operationId: replay_session
      summary: Score a session again from its log, and compare.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Replay'
        default:
          $ref: '#/components/responses/Problem'
  /v1/sessions/{session}/responses:
    post:
      operationId: respond
      summary: Answer the pending item.
      tags:
      - Sessions
      x-access: deliver
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
        default:
          $ref: '#/components/responses/Problem'
      description: Sending the same response again is harmless. A different one, or one to another item,
        is a 409.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Response'
  /v1/sessions/{session}/resume:
    post:
      operationId: resume_session
      summary: Resume a paused session.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Control'
  /v1/sessions/{session}/void:
    post:
      operationId: void_session
      summary: Void a session's result, keeping its record.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: session
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Void'
  /v1/tests:
    get:
      operationId: list_tests
      summary: List tests.
      tags:
      - Tests
      x-access: manage
      parameters:
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TestPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/tests/{test}:
    delete:
      operationId: delete_test
      summary: Delete a test. One that has sessions needs force=true.
      tags:
      - Tests
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: force
        description: Delete results too.
        schema:
          type: boolean
          default: false
        required: false
      responses:
        '204':
          description: Done.
        default:
          $ref: '#/components/responses/Problem'
    get:
      operationId: get_test
      summary: Read a test.
      tags:
      - Tests
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
        default:
          $ref: '#/components/responses/Problem'
    put:
      operationId: define_test
      summary: Define a test, or make a new version of it.
      tags:
      - Tests
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: header
        name: If-Match
        description: Change only this version, such as "3". Another one gives 412.
        schema:
          type: string
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
        default:
          $ref: '#/components/responses/Problem'
      description: A design that its bank cannot meet is refused. Running sessions keep their version.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Design'
  /v1/tests/{test}/add-time:
    post:
      operationId: add_test_time
      summary: Add time to every unfinished session of a test.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: header
        name: Idempotency-Key
        description: Up to 255 characters. A repeat with the same key gives the same session.
        schema:
          type: string
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Controlled'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AddTime'
  /v1/tests/{test}/exposure:
    get:
      operationId: get_exposure
      summary: How often each item was given, and how often the cap had to give way.
      tags:
      - Tests
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Exposure'
        default:
          $ref: '#/components/responses/Problem'
  /v1/tests/{test}/history/{examinee}:
    get:
      operationId: list_learner_answers
      summary: A learner's answers, oldest first, with their rating after each.
      tags:
      - Learners in practice mode
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: path
        name: examinee
        schema:
          type: string
          minLength: 1
        required: true
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PracticeAnswerPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/tests/{test}/learners/{examinee}:
    get:
      operationId: get_learner
      summary: A learner's ability, and their mastery by tag.
      tags:
      - Learners in practice mode
      x-access: deliver
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: path
        name: examinee
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Learner'
        default:
          $ref: '#/components/responses/Problem'
  /v1/tests/{test}/pause:
    post:
      operationId: pause_test
      summary: Pause every unfinished session of a test.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Controlled'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Control'
  /v1/tests/{test}/responses.csv:
    get:
      operationId: export_responses
      summary: Export one row per response.
      tags:
      - Tests
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '200':
          description: Success.
          content:
            text/csv:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Problem'
  /v1/tests/{test}/results.csv:
    get:
      operationId: export_results
      summary: Export one row per session.
      tags:
      - Tests
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '200':
          description: Success.
          content:
            text/csv:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Problem'
  /v1/tests/{test}/resume:
    post:
      operationId: resume_test
      summary: Resume the sessions that pausing the test has stopped.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Controlled'
        default:
          $ref: '#/components/responses/Problem'
      description: A session that was paused by itself stays paused.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Control'
  /v1/tests/{test}/sessions:
    get:
      operationId: list_sessions
      summary: List a test's sessions, newest first.
      tags:
      - Sessions
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SessionSummaryPage'
        default:
          $ref: '#/components/responses/Problem'
    post:
      operationId: start_session
      summary: Start a session.
      tags:
      - Sessions
      x-access: deliver
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: header
        name: Idempotency-Key
        description: Up to 255 characters. A repeat with the same key gives the same session.
        schema:
          type: string
      responses:
        '201':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
        default:
          $ref: '#/components/responses/Problem'
      description: A named examinee with an unfinished session of this test gets that one back.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Start'
  /v1/tests/{test}/simulations:
    post:
      operationId: start_simulation
      summary: Simulate a test on generated examinees or on real responses.
      tags:
      - Simulations
      x-access: manage
      parameters:
      - in: path
        name: test
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        required: true
      - in: query
        name: seed
        description: 'Default: 0.'
        schema:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
        required: false
      - in: query
        name: together
        description: 'How many examinees sit the test at the same time. Default: a whole cohort.'
        schema:
          type: integer
          minimum: 1
          maximum: 5000000
        required: false
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      description: The body is JSON, or a file of responses with its options in the query. The job's result
        has the measures of the design, and its `report_url` a page of plots. No session is stored.
      requestBody:
        required: false
        content:
          text/csv:
            schema:
              type: string
              format: binary
          application/octet-stream:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              $ref: '#/components/schemas/SimulationRequest'
  /v1/texts/measure:
    post:
      operationId: measure_texts
      summary: Measure English texts, and say how well a reader would comprehend them.
      tags:
      - Texts
      x-access: deliver
      parameters: []
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MeasuredTexts'
        default:
          $ref: '#/components/responses/Problem'
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Texts'
  /v1/webhooks:
    get:
      operationId: list_webhooks
      summary: List webhooks, without their secrets.
      tags:
      - Webhooks and deliveries
      x-access: manage
      parameters:
      - in: query
        name: cursor
        description: The `next` of the page before.
        schema:
          type: string
          default: null
          pattern: ^[0-9]{1,15}(-[0-9]{1,15})?$
        required: false
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookPage'
        default:
          $ref: '#/components/responses/Problem'
  /v1/webhooks/{webhook}:
    delete:
      operationId: delete_webhook
      summary: Delete a webhook. Its queued events are not sent.
      tags:
      - Webhooks and deliveries
      x-access: manage
      parameters:
      - in: path
        name: webhook
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '204':
          description: Done.
        default:
          $ref: '#/components/responses/Problem'
    get:
      operationId: get_webhook
      summary: Read a webhook, without its secret.
      tags:
      - Webhooks and deliveries
      x-access: manage
      parameters:
      - in: path
        name: webhook
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
        default:
          $ref: '#/components/responses/Problem'
    put:
      operationId: define_webhook
      summary: Make or change a webhook.
      tags:
      - Webhooks and deliveries
      x-access: manage
      parameters:
      - in: path
        name: webhook
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
        default:
          $ref: '#/components/responses/Problem'
      description: The answer holds the secret that signs its events. Queued events go to the new URL.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewWebhook'
  /v1/webhooks/{webhook}/ping:
    post:
      operationId: ping_webhook
      summary: Send a signed `webhook.ping` event now, and say whether it arrived.
      tags:
      - Webhooks and deliveries
      x-access: manage
      parameters:
      - in: path
        name: webhook
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ping'
        default:
          $ref: '#/components/responses/Problem'
openapi: 3.1.0
components:
  schemas:
    FieldError:
      type: object
      properties:
        pointer:
          type: string
          description: A JSON pointer, or a place in a file.
        detail:
          type: string
      required:
      - detail
      - pointer
      additionalProperties: false
    Problem:
      type: object
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
        detail:
          type: string
        errors:
          type: array
          items:
            $ref: '#/components/schemas/FieldError'
      required:
      - detail
      - status
      - title
      - type
      additionalProperties: false
    Status:
      type: object
      properties:
        status:
          type: string
      required:
      - status
      additionalProperties: false
    Readiness:
      type: object
      properties:
        status:
          type: string
          enum:
          - ok
          - degraded
        detail:
          type: string
          description: What a degraded service refuses, and why.
      required:
      - status
      additionalProperties: false
    AuditEntry:
      type: object
      properties:
        id:
          type: string
        at:
          type: string
          format: date-time
        by:
          type: string
          description: A key's id, `admin`, or a job's kind.
        action:
          type: string
        subject:
          type: string
        version:
          type: integer
        sessions:
          type: integer
      required:
      - action
      - at
      - by
      - id
      - subject
      additionalProperties: false
    AuditEntryPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/AuditEntry'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    Population:
      type: object
      properties:
        mean:
          type: number
          minimum: -20.0
          maximum: 20.0
        sd:
          type: number
          minimum: 0.05
          maximum: 10.0
      required:
      - mean
      - sd
      additionalProperties: false
    FieldTest:
      type: object
      properties:
        max_sd:
          type: number
          default: 0.3
          minimum: 0.01
          maximum: 10.0
          description: An item is ready once its rating's SD is no larger, if it fits.
        min_answers:
          type: integer
          default: 30
          minimum: 1
          maximum: 1000000
        max_infit:
          type: number
          default: 1.3
          minimum: 1.0
          maximum: 100.0
        min_discrimination:
          type: number
          default: 0.5
          minimum: -100.0
          maximum: 1.0
          description: The least observed slope, as a share of the item's own.
        random_share:
          type: number
          default: 0.1
          minimum: 0.0
          maximum: 1.0
          description: The share of trial slots that are filled at random.
        auto_promote:
          type: boolean
          default: false
          description: Promote items as they become ready.
        retrain:
          type: boolean
          default: false
          description: Train the bank's predictor again after a promotion.
      additionalProperties: false
    ItemCounts:
      type: object
      properties:
        active:
          type: integer
        trial:
          type: integer
        retired:
          type: integer
      required:
      - active
      - retired
      - trial
      additionalProperties: false
    Bank:
      type: object
      properties:
        metric:
          type:
          - number
          - 'null'
          enum:
          - 1
          - 1.7
          - 1.702
          - null
          description: 'The constant D that multiplies every slope. Default: 1.'
        population:
          description: 'Examinees'' abilities, and so the default prior. Default: mean 0, SD 1.'
          anyOf:
          - $ref: '#/components/schemas/Population'
          - type: 'null'
        predictor:
          type:
          - string
          - 'null'
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: Fills in the difficulty of new trial items.
        field_test:
          anyOf:
          - $ref: '#/components/schemas/FieldTest'
          - type: 'null'
        id:
          type: string
        version:
          type: integer
        item_count:
          type: integer
        counts:
          $ref: '#/components/schemas/ItemCounts'
        updated_at:
          type: string
          format: date-time
      required:
      - counts
      - id
      - item_count
      - updated_at
      - version
      additionalProperties: false
    BankPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Bank'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    BankSettings:
      type: object
      properties:
        metric:
          type:
          - number
          - 'null'
          enum:
          - 1
          - 1.7
          - 1.702
          - null
          description: 'The constant D that multiplies every slope. Default: 1.'
        population:
          description: 'Examinees'' abilities, and so the default prior. Default: mean 0, SD 1.'
          anyOf:
          - $ref: '#/components/schemas/Population'
          - type: 'null'
        predictor:
          type:
          - string
          - 'null'
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: Fills in the difficulty of new trial items.
        field_test:
          anyOf:
          - $ref: '#/components/schemas/FieldTest'
          - type: 'null'
      additionalProperties: false
    Option:
      type: object
      properties:
        id:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        text:
          type: string
          maxLength: 8000000
        feedback:
          type: string
          maxLength: 8000000
      required:
      - id
      - text
      additionalProperties: false
    Audio:
      type: object
      properties:
        source:
          type: string
          maxLength: 8000000
          pattern: ^data:audio/[a-z0-9.+-]+;base64,[A-Za-z0-9+/]+={0,2}$
        max_plays:
          type: integer
          minimum: 1
          maximum: 100
      required:
      - source
      additionalProperties: false
    Content:
      type: object
      properties:
        type:
          type: string
          enum:
          - choice
          - multiple
          - text
          - numeric
        format:
          type: string
          enum:
          - text
          - html
          description: 'How every text here is written. HTML is sanitised. Default: text.'
        stem:
          type: string
          maxLength: 8000000
        passage:
          type: string
          maxLength: 8000000
        options:
          type: array
          minItems: 2
          maxItems: 50
          items:
            $ref: '#/components/schemas/Option'
        audio:
          $ref: '#/components/schemas/Audio'
        language:
          type: string
          description: A BCP 47 tag. It sets the text's direction and how numbers are read.
        units:
          type: array
          minItems: 1
          maxItems: 20
          description: Spellings of a numeric item's unit. The first is shown; any may be typed.
          items:
            type: string
            minLength: 1
            maxLength: 40
        key:
          description: 'choice: an option''s id. multiple: the ids of all right options. text: the accepted
            answers. numeric: the accepted numbers, each bare or as {value, tolerance}. The first entry
            that matches decides, and {text or value, correct: false} is wrong.'
        shuffle:
          type: boolean
          description: Show the options in an order drawn for each session.
        case_sensitive:
          type: boolean
        wildcards:
          type: boolean
          description: Whether * in a text key stands for any characters.
        feedback:
          type: string
          maxLength: 8000000
      required:
      - key
      - stem
      - type
      additionalProperties: false
    Rating:
      type: object
      properties:
        b:
          type: number
        sd:
          type: number
        answers:
          type: integer
    Item:
      type: object
      properties:
        id:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        model:
          type: string
          enum:
          - rasch
          - 2pl
          - 3pl
          - 4pl
          - pcm
          - gpcm
          - grm
        a:
          type: number
          description: 'Slope: above 0 and at most 100, unless the item is retired.'
        b:
          type: number
          description: 'Difficulty in logits: within 100 of 0, unless the item is retired.'
        c:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: Lower asymptote.
        d:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: Upper asymptote.
        steps:
          type: array
          minItems: 1
          maxItems: 30
          description: Step difficulties, or for grm the rising thresholds.
          items:
            type: number
        b_sd:
          type: number
          minimum: 0.0
          description: Uncertainty of the difficulty. It widens reported standard errors.
        predicted:
          type: boolean
          description: The difficulty comes from a predictor, not from answers.
        status:
          type: string
          enum:
          - active
          - trial
          - retired
          description: 'Default: active.'
        tags:
          type: object
          maxLength: 100
          additionalProperties:
            type: string
            minLength: 1
            maxLength: 1000
        enemies:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        set:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: Items of one set share a passage and are given together.
        features:
          type: object
          maxLength: 2000
          additionalProperties: {}
        content:
          $ref: '#/components/schemas/Content'
        a_se:
          type:
          - number
          - 'null'
          minimum: 0.0
        b_se:
          type:
          - number
          - 'null'
          minimum: 0.0
        c_se:
          type:
          - number
          - 'null'
          minimum: 0.0
        steps_se:
          type: array
          maxItems: 30
          items:
            type:
            - number
            - 'null'
        answers:
          type: integer
          minimum: 0
        rating:
          $ref: '#/components/schemas/Rating'
      required:
      - id
      additionalProperties: false
    BankUpload:
      type: object
      properties:
        metric:
          type:
          - number
          - 'null'
          enum:
          - 1
          - 1.7
          - 1.702
          - null
          description: 'The constant D that multiplies every slope. Default: 1.'
        population:
          description: 'Examinees'' abilities, and so the default prior. Default: mean 0, SD 1.'
          anyOf:
          - $ref: '#/components/schemas/Population'
          - type: 'null'
        predictor:
          type:
          - string
          - 'null'
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: Fills in the difficulty of new trial items.
        field_test:
          anyOf:
          - $ref: '#/components/schemas/FieldTest'
          - type: 'null'
        items:
          type: array
          items:
            $ref: '#/components/schemas/Item'
      required:
      - items
      additionalProperties: false
    Skipped:
      type: object
      properties:
        place:
          type: string
        id:
          type:
          - string
          - 'null'
        reason:
          type: string
      required:
      - id
      - place
      - reason
      additionalProperties: false
    QuestionText:
      type: object
      properties:
        stem:
          type: string
        options:
          type: string
        key:
          type: string
      required:
      - key
      - options
      - stem
      additionalProperties: false
    QuestionChange:
      type: object
      properties:
        id:
          type: string
        old:
          $ref: '#/components/schemas/QuestionText'
        new:
          $ref: '#/components/schemas/QuestionText'
      required:
      - id
      - new
      - old
      additionalProperties: false
    MergeNotice:
      type: object
      properties:
        id:
          type:
          - string
          - 'null'
          description: Null for a setting or the scale.
        field:
          type: string
        detail:
          type: string
      required:
      - detail
      - field
      - id
      additionalProperties: false
    UploadReport:
      type: object
      properties:
        metric:
          type:
          - number
          - 'null'
          enum:
          - 1
          - 1.7
          - 1.702
          - null
          description: 'The constant D that multiplies every slope. Default: 1.'
        population:
          description: 'Examinees'' abilities, and so the default prior. Default: mean 0, SD 1.'
          anyOf:
          - $ref: '#/components/schemas/Population'
          - type: 'null'
        predictor:
          type:
          - string
          - 'null'
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: Fills in the difficulty of new trial items.
        field_test:
          anyOf:
          - $ref: '#/components/schemas/FieldTest'
          - type: 'null'
        id:
          type: string
        version:
          type: integer
        item_count:
          type: integer
        counts:
          $ref: '#/components/schemas/ItemCounts'
        updated_at:
          type: string
          format: date-time
        dialect:
          type: string
          description: How the upload was read.
        skipped:
          type: array
          items:
            $ref: '#/components/schemas/Skipped'
        warnings:
          type: array
          items:
            type: string
        added:
          type: array
          description: Ids of the new items.
          items:
            type: string
        changed:
          type: array
          description: Ids of the items that the file changes.
          items:
            type: string
        unchanged:
          type: array
          description: Ids of the file's other items.
          items:
            type: string
        removed:
          type: array
          description: Ids of the items that a PUT omits.
          items:
            type: string
        changed_fields:
          type: object
          additionalProperties:
            type: array
            items:
              type: string
        changed_questions:
          type: array
          description: The first 100 items whose stem, options or key change.
          items:
            $ref: '#/components/schemas/QuestionChange'
        renamed:
          type: object
          description: The bank's id for a title or a generated id, where the two differ.
          additionalProperties:
            type: string
        kept:
          type: array
          description: Stored values that stay, because the file has an earlier one.
          items:
            $ref: '#/components/schemas/MergeNotice'
        conflicts:
          type: array
          description: What force discards. Without force, only a dry run gives any.
          items:
            $ref: '#/components/schemas/MergeNotice'
        items:
          type: array
          items:
            $ref: '#/components/schemas/Item'
      required:
      - added
      - changed
      - changed_fields
      - changed_questions
      - conflicts
      - dialect
      - id
      - item_count
      - kept
      - removed
      - renamed
      - skipped
      - unchanged
      - warnings
      additionalProperties: false
    CalibrationRequest:
      type: object
      properties:
        tests:
          type: array
          minItems: 1
          maxItems: 1000
          description: 'Whose sessions count. Default: all, but practice only if there is no other.'
          items:
            type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        from_version:
          type: integer
          minimum: 1
          maximum: 1000000000
          description: Count only sessions that began on this version of the bank or a later one.
        model:
          type: string
          enum:
          - rasch
          - 2pl
          - 3pl
          - pcm
          - gpcm
          - grm
          description: 'Default: a bank with slopes keeps its models. Otherwise rasch or 2pl (pcm or gpcm),
            by AIC.'
        anchors:
          type: array
          maxItems: 500000
          description: 'Items that keep their parameters. Default: those that still agree with their answers.
            With an empty list, all items are fitted and then linked to the bank.'
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        max_se:
          type: number
          minimum: 0.01
          maximum: 10.0
          description: 'A trial item is promoted once its error is no larger. Default: the bank''s `field_test.max_sd`.'
      additionalProperties: false
    JobError:
      type: object
      properties:
        detail:
          type: string
        errors:
          type: array
          items:
            $ref: '#/components/schemas/FieldError'
      required:
      - detail
      - errors
      additionalProperties: false
    Job:
      type: object
      properties:
        id:
          type: string
        kind:
          type: string
        subject:
          type:
          - string
          - 'null'
          description: Its test, bank or predictor.
        status:
          type: string
          enum:
          - queued
          - running
          - finished
          - failed
          - cancelled
        progress:
          type: number
          description: The share done, from 0 to 1.
        created_at:
          type: string
          format: date-time
        result:
          type:
          - object
          - 'null'
          description: Null until finished. Lists leave it out.
          additionalProperties: {}
        error:
          anyOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
        report_url:
          type:
          - string
          - 'null'
      required:
      - created_at
      - error
      - id
      - kind
      - progress
      - report_url
      - status
      - subject
      additionalProperties: false
    Application:
      type: object
      properties:
        items:
          type: array
          maxItems: 500000
          description: 'The proposal''s changes to make. Default: all.'
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        accept:
          type: array
          maxItems: 500000
          description: Items held back as `harder` or `easier` that take their new parameters too.
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        population:
          type: boolean
          default: false
          description: Whether the examinees' mean and SD replace the bank's population.
      additionalProperties: false
    CorrectionRequest:
      type: object
      properties:
        item:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        action:
          type: string
          enum:
          - rekey
          - drop
        key:
          description: The right key, for rekey.
        reason:
          type: string
          default: ''
          maxLength: 1000
        from_version:
          type: integer
          minimum: 1
          maximum: 2147483648
          description: 'Leave alone sessions that began on earlier versions of the bank. Default: the
            first version in which the id meant this question.'
        parameters:
          type: string
          enum:
          - reset
          description: 'With rekey: discard the item''s parameters and put it back on trial.'
      required:
      - action
      - item
      additionalProperties: false
    RekeyedParameters:
      type: object
      properties:
        outcome:
          type: string
          enum:
          - restored
          - trial
          - kept
        reason:
          type: string
          enum:
          - estimated_under_other_key
          - reset_requested
          - uploaded
          - estimated_under_this_key
          - not_estimated
        status:
          type: string
          description: The item's status after the rekey.
        values:
          type: object
          description: The item's parameters after the rekey.
          additionalProperties: {}
      required:
      - outcome
      - reason
      - status
      - values
      additionalProperties: false
    CorrectionJob:
      type: object
      properties:
        id:
          type: string
        kind:
          type: string
        subject:
          type:
          - string
          - 'null'
          description: Its test, bank or predictor.
        status:
          type: string
          enum:
          - queued
          - running
          - finished
          - failed
          - cancelled
        progress:
          type: number
          description: The share done, from 0 to 1.
        created_at:
          type: string
          format: date-time
        result:
          type:
          - object
          - 'null'
          description: Null until finished. Lists leave it out.
          additionalProperties: {}
        error:
          anyOf:
          - $ref: '#/components/schemas/JobError'
          - type: 'null'
        report_url:
          type:
          - string
          - 'null'
        parameters:
          description: For a rekey. The job's result has it too.
          $ref: '#/components/schemas/RekeyedParameters'
      required:
      - created_at
      - error
      - id
      - kind
      - progress
      - report_url
      - status
      - subject
      additionalProperties: false
    HealthRequest:
      type: object
      properties:
        tests:
          type: array
          minItems: 1
          maxItems: 1000
          description: 'Whose sessions count. Default: all, but practice only if there is no other.'
          items:
            type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        from_version:
          type: integer
          minimum: 1
          maximum: 1000000000
          description: Count only sessions that began on this version of the bank or a later one.
        reference_group:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: 'The group that DIF compares others with. Default: the first by name.'
      additionalProperties: false
    ItemPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Item'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    ItemChanges:
      type: object
      properties: {}
      additionalProperties: true
    PromotionRequest:
      type: object
      properties:
        items:
          type: array
          minItems: 1
          maxItems: 10000
          description: 'Default: every ready item.'
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        force:
          type: boolean
          default: false
          description: Promote the items named even if they are not ready.
        retrain:
          type: boolean
          description: 'Default: as the bank''s `field_test` says.'
      additionalProperties: false
    Trial:
      type: object
      properties:
        id:
          type: string
        state:
          type: string
          enum:
          - collecting
          - ready
          - misfit
        b:
          type: number
        sd:
          type: number
        answers:
          type: integer
        infit:
          type:
          - number
          - 'null'
        discrimination:
          type:
          - number
          - 'null'
          description: 1 as the model expects, 0 if unrelated to ability, below 0 for a wrong key.
        discrimination_se:
          type:
          - number
          - 'null'
      additionalProperties: false
    Promotion:
      type: object
      properties:
        id:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        version:
          type: integer
        promoted:
          type: array
          items:
            $ref: '#/components/schemas/Trial'
        job:
          type:
          - string
          - 'null'
          description: The job that trains the predictor again.
      additionalProperties: false
    Restore:
      type: object
      properties:
        version:
          type: integer
          minimum: 1
          maximum: 2147483648
      required:
      - version
      additionalProperties: false
    RestoreReport:
      type: object
      properties:
        metric:
          type:
          - number
          - 'null'
          enum:
          - 1
          - 1.7
          - 1.702
          - null
          description: 'The constant D that multiplies every slope. Default: 1.'
        population:
          description: 'Examinees'' abilities, and so the default prior. Default: mean 0, SD 1.'
          anyOf:
          - $ref: '#/components/schemas/Population'
          - type: 'null'
        predictor:
          type:
          - string
          - 'null'
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: Fills in the difficulty of new trial items.
        field_test:
          anyOf:
          - $ref: '#/components/schemas/FieldTest'
          - type: 'null'
        id:
          type: string
        version:
          type: integer
        item_count:
          type: integer
        counts:
          $ref: '#/components/schemas/ItemCounts'
        updated_at:
          type: string
          format: date-time
        restored_from:
          type: integer
        kept:
          type: array
          description: Items left as they are, because they were withdrawn or corrected since.
          items:
            type: string
        removed:
          type: array
          description: Items that the restored version lacks.
          items:
            type: string
      required:
      - counts
      - id
      - item_count
      - kept
      - removed
      - restored_from
      - updated_at
      - version
      additionalProperties: false
    Estimator:
      type: object
      properties:
        method:
          type: string
          default: eap
          enum:
          - eap
          - map
          - ml
          - wle
          - elo
        prior_mean:
          type:
          - number
          - 'null'
          minimum: -100.0
          maximum: 100.0
          description: 'Default: the mean of the bank''s population.'
        prior_sd:
          type:
          - number
          - 'null'
          minimum: 0.01
          maximum: 100.0
          description: 'Default: the SD of the bank''s population.'
        a:
          type: number
          minimum: 0.0
          maximum: 100.0
          description: 'Elo: 1.'
        b:
          type: number
          minimum: 0.0
          maximum: 100.0
          description: 'Elo: 0.2. U(n) = a / (1 + b n).'
      additionalProperties: false
    ScoredResponse:
      type: object
      properties:
        item:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        score:
          type: integer
          minimum: 0
          maximum: 127
      required:
      - item
      - score
      additionalProperties: false
    Scoring:
      type: object
      properties:
        estimator:
          $ref: '#/components/schemas/Estimator'
        responses:
          type: array
          maxItems: 5000
          items:
            $ref: '#/components/schemas/ScoredResponse'
      required:
      - responses
      additionalProperties: false
    Score:
      type: object
      properties:
        theta:
          type:
          - number
          - 'null'
          description: Null with no responses.
        se:
          type:
          - number
          - 'null'
        extreme:
          type: boolean
          description: All answers were right, or all wrong.
        unscored:
          type: array
          description: Trial and withdrawn items.
          items:
            type: string
      required:
      - extreme
      - se
      - theta
      - unscored
      additionalProperties: false
    TextScale:
      type: object
      properties:
        name:
          type: string
          description: '`default`, or the linked bank.'
        anchor:
          type: string
        a:
          type: number
        b:
          type: number
        c:
          type: number
        sd:
          type: number
        bank_version:
          type: integer
        linked_at:
          type: string
          format: date-time
      required:
      - a
      - anchor
      - b
      - c
      - name
      - sd
      additionalProperties: false
    CalibratedText:
      type: object
      properties:
        text:
          type: string
          maxLength: 1000000
        difficulty:
          type: number
          minimum: -100.0
          maximum: 100.0
          description: The ability that comprehends 75% of it.
      required:
      - difficulty
      - text
      additionalProperties: false
    TextLink:
      type: object
      properties:
        texts:
          type: array
          minItems: 1
          maxItems: 10000
          description: 'Default: the passages of the bank''s calibrated items.'
          items:
            $ref: '#/components/schemas/CalibratedText'
        refit:
          type: boolean
          default: false
          description: Fit all three constants, where linking only shifts and stretches.
      additionalProperties: false
    TrialPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Trial'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    DeletedVersions:
      type: object
      properties:
        deleted:
          type: array
          items:
            type: integer
      required:
      - deleted
      additionalProperties: false
    BankVersion:
      type: object
      properties:
        metric:
          type:
          - number
          - 'null'
          enum:
          - 1
          - 1.7
          - 1.702
          - null
          description: 'The constant D that multiplies every slope. Default: 1.'
        population:
          description: 'Examinees'' abilities, and so the default prior. Default: mean 0, SD 1.'
          anyOf:
          - $ref: '#/components/schemas/Population'
          - type: 'null'
        predictor:
          type:
          - string
          - 'null'
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: Fills in the difficulty of new trial items.
        field_test:
          anyOf:
          - $ref: '#/components/schemas/FieldTest'
          - type: 'null'
        id:
          type: string
        version:
          type: integer
        item_count:
          type: integer
        counts:
          $ref: '#/components/schemas/ItemCounts'
        updated_at:
          type: string
          format: date-time
        updated_by:
          type: string
          description: The id of the key that saved it.
        action:
          type:
          - string
          - 'null'
          description: As in the audit log.
        restored_from:
          type:
          - integer
          - 'null'
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
          description: Null for the newest version, and for one kept only because it is in use.
      required:
      - action
      - counts
      - expires_at
      - id
      - item_count
      - restored_from
      - updated_at
      - updated_by
      - version
      additionalProperties: false
    BankVersionPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/BankVersion'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    Withdrawal:
      type: object
      properties:
        item:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
      required:
      - item
      additionalProperties: false
    Counts:
      type: object
      properties:
        right:
          type: array
          description: 'Successes: a row for each group of people, a column for each of items.'
          items:
            type: array
            items: {}
        trials:
          description: One number, one for each row, or one for each cell.
      required:
      - right
      - trials
      additionalProperties: false
    Delivery:
      type: object
      properties:
        id:
          type: string
          description: For a webhook, the `webhook-id` header.
        kind:
          type: string
        destination:
          type: string
          description: The webhook or the LTI platform.
        session:
          type:
          - string
          - 'null'
        status:
          type: string
          enum:
          - pending
          - failed
        attempts:
          type: integer
        error:
          type:
          - string
          - 'null'
          description: Of the last attempt.
        created_at:
          type: string
        next_attempt_at:
          type:
          - string
          - 'null'
      required:
      - attempts
      - created_at
      - destination
      - error
      - id
      - kind
      - next_attempt_at
      - session
      - status
      additionalProperties: false
    DeliveryPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Delivery'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    Retried:
      type: object
      properties:
        deliveries:
          type: integer
      required:
      - deliveries
      additionalProperties: false
    Deleted:
      type: object
      properties:
        sessions:
          type: integer
      required:
      - sessions
      additionalProperties: false
    Ability:
      type: object
      properties:
        theta:
          type:
          - number
          - 'null'
        se:
          type:
          - number
          - 'null'
      required:
      - se
      - theta
      additionalProperties: false
    BandResult:
      type: object
      properties:
        name:
          type: string
        probability:
          type: number
          description: That the true ability is in this band.
      required:
      - name
      - probability
      additionalProperties: false
    Subscore:
      type: object
      properties:
        tag:
          type: string
        value:
          type: string
        theta:
          type:
          - number
          - 'null'
          description: Null with too few items.
        se:
          type:
          - number
          - 'null'
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
        scaled_score:
          type:
          - number
          - 'null'
        scaled_interval:
          type:
          - array
          - 'null'
          items:
            type: number
        scored_items:
          type: integer
        points:
          type: integer
        max_points:
          type: integer
      required:
      - points
      - scaled_score
      - scored_items
      - se
      - tag
      - theta
      - value
      additionalProperties: false
    PersonFit:
      type: object
      properties:
        lz:
          type: number
          description: 'Snijders'' lz*: near N(0, 1), and low if erratic.'
        misfit:
          type: boolean
          description: lz is below -2.326.
      required:
      - lz
      - misfit
      additionalProperties: false
    SessionResult:
      type: object
      properties:
        method:
          type: string
          description: The final estimator.
        theta:
          type:
          - number
          - 'null'
          description: Null if no answer was scored.
        se:
          type:
          - number
          - 'null'
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
        scaled_score:
          type:
          - number
          - 'null'
        scaled_interval:
          type:
          - array
          - 'null'
          items:
            type: number
        band:
          anyOf:
          - $ref: '#/components/schemas/BandResult'
          - type: 'null'
        passed:
          type:
          - boolean
          - 'null'
          description: A score on the cut passes.
        pass_probability:
          type:
          - number
          - 'null'
        near_cut:
          type:
          - boolean
          - 'null'
          description: The interval reaches across a cut.
        grade:
          type:
          - number
          - 'null'
          description: From 0 to 1.
        cut_grade:
          type:
          - number
          - 'null'
          description: The grade that the pass mark equals.
        scored_items:
          type: integer
        number_right:
          type: integer
          description: Items with their highest score.
        points:
          type: integer
        max_points:
          type: integer
        extreme:
          type: boolean
          description: Every answer had its highest score, or every one its lowest.
        se_target_met:
          type:
          - boolean
          - 'null'
        blueprint_met:
          type: boolean
        subscores:
          type: array
          items:
            $ref: '#/components/schemas/Subscore'
        person_fit:
          anyOf:
          - $ref: '#/components/schemas/PersonFit'
          - type: 'null'
        status:
          type: string
          enum:
          - complete
          - incomplete
          - not_scored
          - void
        corrected:
          type: boolean
          description: Reissued after a correction. The record has both.
        unreached_items:
          type: integer
          description: Items scored as 0 because the time expired.
        unpenalized:
          description: The estimate without those items.
          $ref: '#/components/schemas/Ability'
      required:
      - status
      additionalProperties: true
    SessionSummary:
      type: object
      properties:
        id:
          type: string
        test:
          type: string
        test_version:
          type: integer
        bank_version:
          type: integer
        examinee:
          type:
          - string
          - 'null'
        status:
          type: string
          enum:
          - active
          - finished
        answered:
          type: integer
        ability:
          description: The running estimate; at the end, the result's.
          $ref: '#/components/schemas/Ability'
        stop_reason:
          type:
          - string
          - 'null'
        result:
          anyOf:
          - $ref: '#/components/schemas/SessionResult'
          - type: 'null'
        clock:
          type: string
          enum:
          - not_started
          - running
          - waiting
          - paused
          - finished
        started_at:
          type: string
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - ability
      - answered
      - bank_version
      - clock
      - examinee
      - finished_at
      - id
      - result
      - started_at
      - status
      - stop_reason
      - test
      - test_version
      additionalProperties: false
    SessionSummaryPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/SessionSummary'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    JobPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Job'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    Key:
      type: object
      properties:
        id:
          type: string
        name:
          type: string
        tenant:
          type: string
        scope:
          type: string
        created_at:
          type: string
          format: date-time
        key:
          type: string
          description: The secret, shown only when the key is made.
      required:
      - created_at
      - id
      - name
      - scope
      - tenant
      additionalProperties: false
    KeyPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Key'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    NewKey:
      type: object
      properties:
        name:
          type: string
          default: unnamed
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: What the key is for.
        scope:
          type: string
          enum:
          - manage
          - deliver
          description: A deliver key can only run sessions.
        tenant:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: 'Default: the caller''s. The admin key may name any.'
      required:
      - scope
      additionalProperties: false
    InvitationRequest:
      type: object
      properties:
        platform:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: The name that the registration will have.
        tests:
          type: array
          minItems: 1
          maxItems: 1000
          description: 'The tests that this platform may use. Default: all of the tenant''s.'
          items:
            type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
      required:
      - platform
      additionalProperties: false
    Invitation:
      type: object
      properties:
        url:
          type: string
        expires_at:
          type: string
          format: date-time
      required:
      - expires_at
      - url
      additionalProperties: false
    Registration:
      type: object
      properties:
        issuer:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        client_id:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        authorization_url:
          type: string
          pattern: ^https?://(?:[A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]+)?(?:[/?][!-~]{0,4000})?$
        token_url:
          type: string
          pattern: ^https?://(?:[A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]+)?(?:[/?][!-~]{0,4000})?$
        keys_url:
          type: string
          pattern: ^https?://(?:[A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]+)?(?:[/?][!-~]{0,4000})?$
        token_audience:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: If the platform wants another than its token_url.
        deployment_ids:
          type: array
          minItems: 1
          maxItems: 1000
          description: 'Default: any that the platform signs for this client.'
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        tests:
          type: array
          minItems: 1
          maxItems: 1000
          description: 'The tests that this platform may use. Default: all of the tenant''s.'
          items:
            type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        id:
          type: string
        examinee_prefix:
          type: string
          description: A learner's `examinee` is this and their id on the platform.
      required:
      - authorization_url
      - client_id
      - examinee_prefix
      - id
      - issuer
      - keys_url
      - token_url
      additionalProperties: false
    RegistrationPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Registration'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    Platform:
      type: object
      properties:
        issuer:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        client_id:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        authorization_url:
          type: string
          pattern: ^https?://(?:[A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]+)?(?:[/?][!-~]{0,4000})?$
        token_url:
          type: string
          pattern: ^https?://(?:[A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]+)?(?:[/?][!-~]{0,4000})?$
        keys_url:
          type: string
          pattern: ^https?://(?:[A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]+)?(?:[/?][!-~]{0,4000})?$
        token_audience:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: If the platform wants another than its token_url.
        deployment_ids:
          type: array
          minItems: 1
          maxItems: 1000
          description: 'Default: any that the platform signs for this client.'
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        tests:
          type: array
          minItems: 1
          maxItems: 1000
          description: 'The tests that this platform may use. Default: all of the tenant''s.'
          items:
            type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
      required:
      - authorization_url
      - client_id
      - issuer
      - keys_url
      - token_url
      additionalProperties: false
    Tool:
      type: object
      properties:
        login_url:
          type: string
        launch_url:
          type: string
          description: Also the redirect and deep link URL.
        keys_url:
          type: string
        public_key:
          type: string
          description: For a platform that cannot fetch it.
      required:
      - keys_url
      - launch_url
      - login_url
      - public_key
      additionalProperties: false
    PredictorSummary:
      type: object
      properties:
        efficiency:
          type: number
          description: 1 - MSE / variance; 0 equals the mean.
        r:
          type: number
        r2:
          type: number
        rmse:
          type: number
        mae:
          type: number
        id:
          type: string
        version:
          type: integer
        versions:
          type: array
          description: Those that are kept.
          items:
            type: integer
        trained_at:
          type: string
          format: date-time
        bank:
          type:
          - string
          - 'null'
        target:
          type: string
        model:
          type: string
          enum:
          - anfis
          - linear
          - cart
          - perceptron
          - mean
        rows:
          type: integer
        beats_mean:
          type: boolean
      required:
      - bank
      - beats_mean
      - efficiency
      - id
      - mae
      - model
      - r2
      - rmse
      - rows
      - target
      - trained_at
      - version
      - versions
      additionalProperties: false
    PredictorSummaryPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/PredictorSummary'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    Fit:
      type: object
      properties:
        efficiency:
          type: number
          description: 1 - MSE / variance; 0 equals the mean.
        r:
          type: number
        r2:
          type: number
        rmse:
          type: number
        mae:
          type: number
      required:
      - efficiency
      - mae
      - r2
      - rmse
      additionalProperties: false
    Condition:
      type: object
      properties:
        input:
          type: string
        term:
          type: string
        centre:
          type: number
        width:
          type: number
        slope:
          type:
          - number
          - 'null'
          description: A bell's; null for a Gaussian.
      required:
      - centre
      - input
      - slope
      - term
      - width
      additionalProperties: false
    FuzzyRule:
      type: object
      properties:
        text:
          type: string
        share:
          type: number
        value:
          type: number
        conditions:
          type: array
          items:
            $ref: '#/components/schemas/Condition'
        intercept:
          type: number
        slopes:
          type: object
          additionalProperties:
            type: number
      required:
      - conditions
      - intercept
      - share
      - slopes
      - text
      - value
      additionalProperties: false
    Subset:
      type: object
      properties:
        efficiency:
          type: number
          description: 1 - MSE / variance; 0 equals the mean.
        r:
          type: number
        r2:
          type: number
        rmse:
          type: number
        mae:
          type: number
        features:
          type: array
          items:
            type: string
      required:
      - efficiency
      - features
      - mae
      - r2
      - rmse
      additionalProperties: false
    LevelAgreement:
      type: object
      properties:
        cuts:
          type: array
          items:
            type: number
        names:
          type: array
          items:
            type: string
        accuracy:
          type: number
        accuracy_of_commonest:
          type: number
        confusion:
          type: array
          description: Observed by predicted.
          items:
            type: array
            items:
              type: integer
      required:
      - accuracy
      - accuracy_of_commonest
      - confusion
      - cuts
      - names
      additionalProperties: false
    Predictor:
      type: object
      properties:
        efficiency:
          type: number
          description: 1 - MSE / variance; 0 equals the mean.
        r:
          type: number
        r2:
          type: number
        rmse:
          type: number
        mae:
          type: number
        id:
          type: string
        version:
          type: integer
        versions:
          type: array
          description: Those that are kept.
          items:
            type: integer
        trained_at:
          type: string
          format: date-time
        bank:
          type:
          - string
          - 'null'
        target:
          type: string
        model:
          type: string
          enum:
          - anfis
          - linear
          - cart
          - perceptron
          - mean
        rows:
          type: integer
        beats_mean:
          type: boolean
        summary:
          type: string
        notes:
          type: array
          items:
            type: string
        columns:
          type: object
          description: How each is read.
          additionalProperties:
            type: string
        identifier:
          type:
          - string
          - 'null'
        group:
          type:
          - string
          - 'null'
        folds:
          type: integer
        repeats:
          type: integer
        models:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Fit'
        importance:
          type: object
          additionalProperties:
            type: number
        rules:
          type: array
          items:
            $ref: '#/components/schemas/FuzzyRule'
        subsets:
          type: array
          items:
            $ref: '#/components/schemas/Subset'
        levels:
          anyOf:
          - $ref: '#/components/schemas/LevelAgreement'
          - type: 'null'
      required:
      - bank
      - beats_mean
      - efficiency
      - folds
      - id
      - importance
      - levels
      - mae
      - model
      - models
      - notes
      - r2
      - repeats
      - rmse
      - rows
      - rules
      - subsets
      - summary
      - target
      - trained_at
      - version
      - versions
      additionalProperties: false
    Anfis:
      type: object
      properties:
        membership:
          type: string
          enum:
          - gaussian
          - bell
        rules:
          type: integer
          minimum: 1
          maximum: 256
          description: Clustered rules.
        grid:
          description: 'Memberships on a grid: one number, or one for each input.'
        steps:
          type: integer
          minimum: 0
          maximum: 1000
          description: Steps of membership tuning.
      additionalProperties: false
    Training:
      type: object
      properties:
        rows:
          type: array
          minItems: 1
          maxItems: 500000
          description: Values by column. A row may also have an item's features, tags and content.
          items:
            type: object
            additionalProperties: {}
        items:
          type: array
          minItems: 1
          maxItems: 500000
          description: Another name for rows, so that a bank's items can be sent as they are.
          items:
            type: object
            additionalProperties: {}
        bank:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: Learn from this bank's calibrated, active items, in place of rows.
        target:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: 'The column to predict. Default: b, difficulty or target.'
        model:
          type: string
          enum:
          - anfis
          - linear
          - cart
          - perceptron
          - mean
          description: 'Default: anfis.'
        features:
          type: array
          maxItems: 2000
          description: Use only these columns.
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        ignore:
          type: array
          maxItems: 2000
          description: Leave these columns out.
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        categorical:
          type: array
          maxItems: 2000
          description: Take these columns as categories.
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        text:
          type: array
          maxItems: 2000
          description: Measure these columns as English text.
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        group:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: Rows with one value of this column are held out together.
        moderator:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: A column that changes the linear model's slopes.
        search:
          type: boolean
          description: Rank subsets of the features and keep the best.
        folds:
          type: integer
          minimum: 2
          maximum: 100
        cuts:
          type: array
          minItems: 1
          maxItems: 49
          description: They make levels.
          items:
            type: number
        levels:
          type: array
          minItems: 2
          maxItems: 50
          description: Lowest first.
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        anfis:
          $ref: '#/components/schemas/Anfis'
        embedding:
          type: boolean
          description: Also read texts with the operator's sentence encoder.
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
      additionalProperties: false
    NewItem:
      type: object
      properties:
        id:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: Returned with the prediction.
        features:
          type: object
          description: Numbers, texts or nulls by name.
          additionalProperties: {}
        tags:
          type: object
          maxLength: 100
          additionalProperties:
            type: string
        passage:
          type: string
          maxLength: 1000000
        stem:
          type: string
          maxLength: 1000000
        options:
          type: array
          minItems: 2
          maxItems: 50
          items:
            type: string
            maxLength: 1000000
        key:
          type: string
          description: The right option's letter or text.
        content:
          $ref: '#/components/schemas/Content'
        text:
          type: string
          maxLength: 1000000
          description: For the predictor's main text column.
      additionalProperties: false
    NewItems:
      type: object
      properties:
        items:
          type: array
          minItems: 1
          maxItems: 10000
          items:
            $ref: '#/components/schemas/NewItem'
      required:
      - items
      additionalProperties: false
    PredictionFlag:
      type: object
      properties:
        kind:
          type: string
          enum:
          - out_of_range
          - unseen_category
          - missing
          - no_better_than_mean
        feature:
          type:
          - string
          - 'null'
        detail:
          type: string
      required:
      - detail
      - feature
      - kind
      additionalProperties: false
    Reason:
      type: object
      properties:
        feature:
          type: string
        effect:
          type: number
          description: Against this feature being at its average.
      required:
      - effect
      - feature
      additionalProperties: false
    Prediction:
      type: object
      properties:
        id:
          type: string
        mean:
          type: number
        sd:
          type: number
          description: The mean give or take 1.645 SD is a 90% interval.
        extrapolated:
          type: boolean
        flags:
          type: array
          items:
            $ref: '#/components/schemas/PredictionFlag'
        reasons:
          type: array
          items:
            $ref: '#/components/schemas/Reason'
        level:
          type: string
        level_probability:
          type: number
      required:
      - extrapolated
      - flags
      - mean
      - reasons
      - sd
      additionalProperties: false
    Predictions:
      type: object
      properties:
        predictor:
          type: string
        version:
          type: integer
        predictions:
          type: array
          items:
            $ref: '#/components/schemas/Prediction'
      required:
      - predictions
      - predictor
      - version
      additionalProperties: false
    ShownContent:
      type: object
      properties:
        type:
          type: string
          enum:
          - choice
          - multiple
          - text
          - numeric
        format:
          type: string
          enum:
          - text
          - html
          description: 'How every text here is written. HTML is sanitised. Default: text.'
        stem:
          type: string
          maxLength: 8000000
        passage:
          type: string
          maxLength: 8000000
        options:
          type: array
          minItems: 2
          maxItems: 50
          items:
            $ref: '#/components/schemas/Option'
        audio:
          $ref: '#/components/schemas/Audio'
        language:
          type: string
          description: A BCP 47 tag. It sets the text's direction and how numbers are read.
        units:
          type: array
          minItems: 1
          maxItems: 20
          description: Spellings of a numeric item's unit. The first is shown; any may be typed.
          items:
            type: string
            minLength: 1
            maxLength: 40
      required:
      - stem
      - type
      additionalProperties: false
    NextItem:
      type: object
      properties:
        id:
          type: string
        position:
          type: integer
        content:
          $ref: '#/components/schemas/ShownContent'
        deadline:
          type: string
          format: date-time
      required:
      - id
      - position
      additionalProperties: false
    Session:
      type: object
      properties:
        id:
          type: string
        test:
          type: string
        test_version:
          type: integer
        bank_version:
          type: integer
        examinee:
          type:
          - string
          - 'null'
        status:
          type: string
          enum:
          - active
          - finished
        answered:
          type: integer
        ability:
          description: The running estimate; at the end, the result's.
          $ref: '#/components/schemas/Ability'
        stop_reason:
          type:
          - string
          - 'null'
        result:
          anyOf:
          - $ref: '#/components/schemas/SessionResult'
          - type: 'null'
        clock:
          type: string
          enum:
          - not_started
          - running
          - waiting
          - paused
          - finished
        started_at:
          type: string
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
        next_item:
          anyOf:
          - $ref: '#/components/schemas/NextItem'
          - type: 'null'
        deadline:
          type: string
          format: date-time
          description: When the test's time runs out.
        launch_url:
          type: string
          description: The examinee's page, where items have content.
        resumed:
          type: boolean
          description: The start found this examinee's unfinished session.
      required:
      - ability
      - answered
      - bank_version
      - clock
      - examinee
      - finished_at
      - id
      - next_item
      - result
      - started_at
      - status
      - stop_reason
      - test
      - test_version
      additionalProperties: false
    Accept:
      type: object
      properties:
        reason:
          type: string
          default: ''
          maxLength: 1000
          description: Kept in the session's record and the audit log.
        position:
          type: integer
          minimum: 1
          maximum: 2147483648
      required:
      - position
      additionalProperties: false
    AddTime:
      type: object
      properties:
        reason:
          type: string
          default: ''
          maxLength: 1000
          description: Kept in the session's record and the audit log.
        seconds:
          type: number
          minimum: 1.0
          maximum: 2592000.0
          description: Added to the test's limit and to the pending item's.
      required:
      - seconds
      additionalProperties: false
    Control:
      type: object
      properties:
        reason:
          type: string
          default: ''
          maxLength: 1000
          description: Kept in the session's record and the audit log.
      additionalProperties: false
    RangeExposure:
      type: object
      properties:
        max:
          type: number
          minimum: 0.001
          maximum: 1.0
          description: The cap within each range.
        cuts:
          type: array
          minItems: 1
          maxItems: 15
          items:
            type: number
            minimum: -100.0
            maximum: 100.0
      required:
      - max
      additionalProperties: false
    Selection:
      type: object
      properties:
        criterion:
          type: string
          default: information
          enum:
          - information
          - difficulty
          - posterior_information
          - likelihood_information
          - posterior_variance
          - kl
          - posterior_kl
          - a_stratified
          - cut_information
        top:
          type: integer
          default: 5
          minimum: 1
          maximum: 1000
          description: The item is drawn from this many of the best.
        random_share:
          type: number
          default: 0.0
          minimum: 0.0
          maximum: 1.0
          description: The share of wholly random picks.
        target_success:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: Choose items that are answered right this often.
        max_exposure:
          type:
          - number
          - 'null'
          minimum: 0.001
          maximum: 1.0
          description: 'The largest share of sessions that may get one item. Default: derived from the
            expected length and the bank''s size.'
        range_exposure:
          anyOf:
          - $ref: '#/components/schemas/RangeExposure'
          - type: 'null'
        strata:
          type: integer
          minimum: 2
          maximum: 20
          description: 'For a_stratified. Default: 4.'
        opening_items:
          type: array
          maxItems: 1000
          description: Given first, in this order, to everyone. They count in the score.
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
      additionalProperties: false
    Rule:
      type: object
      properties:
        tag:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        value:
          type: string
          minLength: 1
          maxLength: 1000
        min:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 1000000
        max:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 1000000
        share:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1.0
          description: Of the scored items, from 0 to 1. It is rounded up or down.
      required:
      - tag
      - value
      additionalProperties: false
    Classification:
      type: object
      properties:
        method:
          type: string
          default: interval
          enum:
          - interval
          - sprt
        indifference:
          type: number
          minimum: 0.0
          maximum: 10.0
          description: 'For sprt: logits either side of the cut. Default: 0.3.'
        alpha:
          type: number
          minimum: 1.0e-09
          maximum: 0.5
          description: 'For sprt: false passes. Default: 0.05.'
        beta:
          type: number
          minimum: 1.0e-09
          maximum: 0.5
          description: 'For sprt: false fails. Default: 0.05.'
      additionalProperties: false
    Stop:
      type: object
      properties:
        min_items:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 1000
          description: With relative_se or classification, the default is 10, or a smaller bank.
        max_items:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        se:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1000000.0
          description: Stop once the standard error is this small, in logits.
        relative_se:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1000000.0
          description: The same in SDs of the bank's population.
        classification:
          anyOf:
          - $ref: '#/components/schemas/Classification'
          - type: 'null'
        min_information:
          type:
          - number
          - 'null'
          minimum: 0.0
          maximum: 1000000.0
          description: Stop once no item left has this much information.
      additionalProperties: false
    Scale:
      type: object
      properties:
        intercept:
          type: number
          default: 500.0
          minimum: -1000000000.0
          maximum: 1000000000.0
          description: The score at 0.
        slope:
          type: number
          default: 100.0
          minimum: 0.0
          maximum: 1000000.0
          description: Points per logit.
        min:
          type:
          - number
          - 'null'
          minimum: -1000000000.0
          maximum: 1000000000.0
          description: The lowest score reported.
        max:
          type:
          - number
          - 'null'
          minimum: -1000000000.0
          maximum: 1000000000.0
          description: The highest score reported.
        decimals:
          type: integer
          default: 0
          minimum: 0
          maximum: 6
      additionalProperties: false
    Band:
      type: object
      properties:
        name:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        from:
          type:
          - number
          - 'null'
          minimum: -100.0
          maximum: 100.0
          description: The band's lowest ability. The first band has none.
      required:
      - name
      additionalProperties: false
    Report:
      type: object
      properties:
        scale:
          $ref: '#/components/schemas/Scale'
        bands:
          type: array
          minItems: 2
          maxItems: 50
          description: Lowest first.
          items:
            $ref: '#/components/schemas/Band'
        cut:
          type:
          - number
          - 'null'
          minimum: -100.0
          maximum: 100.0
          description: The lowest ability that passes.
        confidence:
          type: number
          default: 0.95
          minimum: 0.5
          maximum: 0.9999
        grade:
          type: string
          enum:
          - expected_score
          - percentile
          description: 'Default: expected_score, the expected share of the bank''s points.'
        grade_range:
          type:
          - array
          - 'null'
          minItems: 2
          maxItems: 2
          description: The abilities of grades 0 and 1. It takes the place of `grade`.
          items:
            type: number
            minimum: -100.0
            maximum: 100.0
        subscores:
          type: array
          maxItems: 20
          description: Names of tags.
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        min_subscore_items:
          type: integer
          minimum: 1
          maximum: 1000
          description: 'A subscore from fewer scored items is withheld. Default: 5.'
      additionalProperties: false
    Practice:
      type: object
      properties:
        method:
          type: string
          default: gaussian
          enum:
          - gaussian
          - elo
        skills:
          type: array
          maxItems: 5
          description: 'The tags whose values are skills. Default: each item''s first five by name.'
          items:
            type: string
            pattern: ^[^\x00-\x1f\x7f]{1,255}$
        reveal_keys_of:
          type: array
          maxItems: 1000
          description: Scored tests whose questions this test may share, showing their keys.
          items:
            type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        review_share:
          type: number
          default: 0.5
          minimum: 0.0
          maximum: 1.0
          description: The share of picks that go to an item being forgotten, while there is one.
        step_a:
          type: number
          default: 1.0
          minimum: 0.01
          maximum: 10.0
          description: a in Elo's U(n) = a / (1 + b n).
        step_b:
          type: number
          default: 0.05
          minimum: 0.0
          maximum: 10.0
          description: b in Elo's U(n) = a / (1 + b n).
        drift:
          type: number
          default: 0.005
          minimum: 0.0
          maximum: 1.0
          description: Variance added to a learner's ability with each answer.
        drift_per_day:
          type: number
          default: 0.01
          minimum: 0.0
          maximum: 1.0
          description: Variance added with each idle day.
        skill_sd:
          type: number
          default: 0.35
          minimum: 0.0
          maximum: 3.0
          description: How far a learner's skills lie from their general ability.
        skill_gain:
          type: number
          default: 0.0
          minimum: -1.0
          maximum: 1.0
          description: What any answer adds to its skill.
        priming:
          type: number
          default: 0.0
          minimum: 0.0
          maximum: 10.0
          description: The lift just after an answer on the same skill.
        memory_right:
          type: number
          default: 0.5
          minimum: 0.0
          maximum: 10.0
          description: The step of an item's memory after a right answer.
        memory_wrong:
          type: number
          default: 0.85
          minimum: 0.0
          maximum: 10.0
          description: The step of an item's memory after a wrong answer.
        recall_right:
          type: number
          default: 2.45
          minimum: -10.0
          maximum: 20.0
          description: The lift on an item a minute after a right answer.
        recall_wrong:
          type: number
          default: 2.2
          minimum: -10.0
          maximum: 20.0
          description: The lift on an item a minute after a wrong answer.
        repetition:
          type: number
          default: 0.85
          minimum: 0.0
          maximum: 10.0
          description: The lift for each unit of ln(answers to the item).
        forgetting:
          type: number
          default: 0.235
          minimum: 0.0
          maximum: 3.0
          description: The loss for each unit of ln(minutes since then).
      additionalProperties: false
    Timing:
      type: object
      properties:
        item_seconds:
          type: number
          minimum: 1.0
          maximum: 2592000.0
        test_seconds:
          type: number
          minimum: 1.0
          maximum: 2592000.0
        unreached:
          type: string
          enum:
          - wrong
          - ignored
          description: 'When test_seconds expire: `wrong`, the default, scores the rest of the test as
            0; `ignored` scores only the items given, and needs complete_after for a decision.'
        complete_after:
          type: integer
          minimum: 1
          maximum: 10000
          description: A session that runs out of time with fewer scored items is incomplete.
      additionalProperties: false
    Window:
      type: object
      properties:
        opens_at:
          type: string
          format: date-time
        closes_at:
          type: string
          format: date-time
      additionalProperties: false
    StartFrom:
      type: object
      properties:
        predictor:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: Maps a session's `background` to an ability.
        as_prior:
          type: boolean
          default: false
          description: Let the prediction enter the reported score too.
      required:
      - predictor
      additionalProperties: false
    Design:
      type: object
      properties:
        estimator:
          $ref: '#/components/schemas/Estimator'
        final_estimator:
          description: 'Default: wle where there are bands or a cut, or else the estimator.'
          anyOf:
          - $ref: '#/components/schemas/Estimator'
          - type: 'null'
        selection:
          $ref: '#/components/schemas/Selection'
        content:
          type: array
          maxItems: 500
          items:
            $ref: '#/components/schemas/Rule'
        stop:
          description: 'Default: 10 to 50 items, relative_se 0.3. Giving one replaces that.'
          $ref: '#/components/schemas/Stop'
        report:
          $ref: '#/components/schemas/Report'
        bank:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        bank_version:
          type: integer
          minimum: 1
          maximum: 2147483648
          description: 'Default: new sessions take the newest.'
        title:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: Shown to examinees and teachers.
        locale:
          type: string
          description: 'A BCP 47 tag: the player''s language, and how typed numbers are read.'
        mode:
          type: string
          default: test
          enum:
          - test
          - practice
        practice:
          $ref: '#/components/schemas/Practice'
        trial_items:
          type: integer
          default: 0
          minimum: 0
          maximum: 200
          description: Unscored items to slip in among the scored ones.
        timing:
          $ref: '#/components/schemas/Timing'
        missed:
          type: string
          default: wrong
          enum:
          - wrong
          - ignored
          description: How a skipped or timed-out item counts.
        window:
          $ref: '#/components/schemas/Window'
        max_attempts:
          type: integer
          minimum: 1
          maximum: 1000
        avoid_seen:
          type: boolean
          description: Give no item that the examinee has seen in this bank.
        start_from:
          $ref: '#/components/schemas/StartFrom'
        show_result:
          type: string
          default: score
          enum:
          - nothing
          - band
          - score
          description: What the examinee's page shows at the end.
      required:
      - bank
      additionalProperties: false
    Step:
      type: object
      properties:
        position:
          type: integer
        item:
          type: string
        outcome:
          type: string
          enum:
          - answered
          - skipped
          - timed_out
          - withdrawn
        trial:
          type: boolean
        answer: {}
        score:
          type:
          - integer
          - 'null'
          description: After any corrections.
        original_score:
          type:
          - integer
          - 'null'
        theta:
          type: number
        se:
          type: number
        at:
          type: string
          format: date-time
        seconds:
          type: number
      required:
      - answer
      - at
      - item
      - original_score
      - outcome
      - position
      - score
      - se
      - seconds
      - theta
      - trial
      additionalProperties: false
    Amendment:
      type: object
      properties:
        action:
          type: string
        item:
          type: string
        position:
          type: integer
          description: Of the late answer that was accepted.
        reason:
          type: string
        by:
          type: string
        at:
          type: string
          format: date-time
        result:
          $ref: '#/components/schemas/SessionResult'
      required:
      - action
      - at
      - by
      - reason
      - result
      additionalProperties: false
    ControlRecord:
      type: object
      properties:
        action:
          type: string
          enum:
          - pause
          - resume
          - add_time
          - reopen
          - accept
        scope:
          type: string
          enum:
          - test
          description: Present if the whole test was controlled.
        seconds:
          type: number
        position:
          type: integer
        reason:
          type: string
        by:
          type: string
        at:
          type: string
          format: date-time
      required:
      - action
      - at
      - by
      - reason
      additionalProperties: false
    LateAnswer:
      type: object
      properties:
        position:
          type: integer
        item:
          type: string
        answer: {}
        score:
          type:
          - integer
          - 'null'
          description: Null if unreadable.
        at:
          type: string
          format: date-time
        late_seconds:
          type: number
          description: From the deadline to its arrival.
        accepted:
          type: boolean
      required:
      - accepted
      - answer
      - at
      - item
      - late_seconds
      - position
      - score
      additionalProperties: false
    ReopenedEnding:
      type: object
      properties:
        stop_reason:
          type: string
        finished_at:
          type: string
          format: date-time
        result:
          $ref: '#/components/schemas/SessionResult'
        amendments:
          type: array
          items:
            $ref: '#/components/schemas/Amendment'
        late_answer:
          description: To the item that reopening gave again.
      required:
      - amendments
      - finished_at
      - late_answer
      - result
      - stop_reason
      additionalProperties: false
    SessionRecord:
      type: object
      properties:
        id:
          type: string
        test:
          type: string
        test_version:
          type: integer
        bank_version:
          type: integer
        examinee:
          type:
          - string
          - 'null'
        status:
          type: string
          enum:
          - active
          - finished
        answered:
          type: integer
        ability:
          description: The running estimate; at the end, the result's.
          $ref: '#/components/schemas/Ability'
        stop_reason:
          type:
          - string
          - 'null'
        result:
          anyOf:
          - $ref: '#/components/schemas/SessionResult'
          - type: 'null'
        clock:
          type: string
          enum:
          - not_started
          - running
          - waiting
          - paused
          - finished
        started_at:
          type: string
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
        bank:
          type: string
        metric:
          type: number
        population:
          $ref: '#/components/schemas/Population'
        design:
          $ref: '#/components/schemas/Design'
        prior:
          type:
          - array
          - 'null'
          description: Mean and SD, if predicted for this examinee.
          items:
            type: number
        seed:
          type: integer
        start:
          type:
          - number
          - 'null'
        group:
          type:
          - string
          - 'null'
        time_factor:
          type:
          - number
          - 'null'
        steps:
          type: array
          items:
            $ref: '#/components/schemas/Step'
        original_result:
          anyOf:
          - $ref: '#/components/schemas/SessionResult'
          - type: 'null'
        amendments:
          type: array
          items:
            $ref: '#/components/schemas/Amendment'
        controls:
          type: array
          items:
            $ref: '#/components/schemas/ControlRecord'
        late_answers:
          type: array
          items:
            $ref: '#/components/schemas/LateAnswer'
        reopened_endings:
          type: array
          items:
            $ref: '#/components/schemas/ReopenedEnding'
      required:
      - ability
      - amendments
      - answered
      - bank
      - bank_version
      - clock
      - controls
      - design
      - examinee
      - finished_at
      - group
      - id
      - late_answers
      - metric
      - original_result
      - population
      - prior
      - reopened_endings
      - result
      - seed
      - start
      - started_at
      - status
      - steps
      - stop_reason
      - test
      - test_version
      - time_factor
      additionalProperties: false
    Reopen:
      type: object
      properties:
        reason:
          type: string
          default: ''
          maxLength: 1000
          description: Kept in the session's record and the audit log.
        seconds:
          type: number
          minimum: 1.0
          maximum: 2592000.0
          description: Time to add. Required if none is left.
      additionalProperties: false
    Replay:
      type: object
      properties:
        theta:
          type:
          - number
          - 'null'
        se:
          type:
          - number
          - 'null'
        matches:
          type: boolean
          description: Every step and the score came out alike.
        differing_steps:
          type: array
          items:
            type: integer
      required:
      - differing_steps
      - matches
      - se
      - theta
      additionalProperties: false
    Response:
      type: object
      properties:
        item:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
        position:
          type: integer
          minimum: 1
          maximum: 2147483648
          description: Required in practice.
        score:
          type: integer
          minimum: 0
          maximum: 127
        answer:
          description: 'For an item with content: the service marks it.'
        skip:
          type: boolean
      required:
      - item
      additionalProperties: false
    Void:
      type: object
      properties:
        reason:
          type: string
          default: ''
          maxLength: 1000
      additionalProperties: false
    StopInEffect:
      type: object
      properties:
        min_items:
          type: integer
        max_items:
          type: integer
        se:
          type:
          - number
          - 'null'
          description: In logits.
      required:
      - max_items
      - min_items
      - se
      additionalProperties: false
    Forecast:
      type: object
      properties:
        items:
          type: number
          description: The mean number of scored items.
        se:
          type: number
          description: The median standard error.
        reliability:
          type: number
        subscores:
          type: number
          description: The share that have enough items to be reported.
      required:
      - items
      - reliability
      - se
      additionalProperties: false
    Cut:
      type: object
      properties:
        name:
          type: string
          description: Of the band that begins here.
        theta:
          type: number
        scaled_score:
          type: number
          description: The lowest at or above the cut.
        grade:
          type: number
      required:
      - grade
      - scaled_score
      - theta
      additionalProperties: false
    Test:
      type: object
      properties:
        id:
          type: string
        version:
          type: integer
        updated_at:
          type: string
          format: date-time
        design:
          $ref: '#/components/schemas/Design'
        sessions:
          type: integer
        exposure_breaches:
          type: integer
          description: Items given past the cap because no other would do.
        exposure_cap:
          type: number
          description: The cap in effect; 1 is none.
        reach:
          type:
          - object
          - 'null'
          description: The standard error that this bank and length can reach.
          additionalProperties: {}
        stop:
          description: On the bank as it is.
          anyOf:
          - $ref: '#/components/schemas/StopInEffect'
          - type: 'null'
        expected:
          anyOf:
          - $ref: '#/components/schemas/Forecast'
          - type: 'null'
        withheld_keys:
          type: integer
          description: Practice items that show no key or feedback, as a scored test shares them.
        cut:
          description: The pass mark.
          anyOf:
          - $ref: '#/components/schemas/Cut'
          - type: 'null'
        bands:
          type: array
          description: Every band but the lowest.
          items:
            $ref: '#/components/schemas/Cut'
      required:
      - design
      - exposure_breaches
      - id
      - sessions
      - updated_at
      - version
      additionalProperties: false
    TestPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Test'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    Controlled:
      type: object
      properties:
        sessions:
          type: integer
          description: How many sessions were changed.
      required:
      - sessions
      additionalProperties: false
    ItemExposure:
      type: object
      properties:
        id:
          type: string
        count:
          type: integer
        share:
          type: number
      required:
      - count
      - id
      - share
      additionalProperties: false
    Exposure:
      type: object
      properties:
        starts:
          type: integer
        cap:
          type: number
        breaches:
          type: integer
        items:
          type: array
          items:
            $ref: '#/components/schemas/ItemExposure'
      required:
      - breaches
      - cap
      - items
      - starts
      additionalProperties: false
    Level:
      type: object
      properties:
        theta:
          type: number
        se:
          type: number
      additionalProperties: false
    PracticeAnswer:
      type: object
      properties:
        session:
          type: string
        position:
          type: integer
        item:
          type: string
        score:
          type: integer
        answered_at:
          type: string
        repeat:
          type: boolean
          description: The learner had answered this item before.
        expected:
          type: number
          description: The chance of a right answer, as it stood beforehand.
        ability:
          description: After the answer.
          $ref: '#/components/schemas/Level'
      additionalProperties: false
    PracticeAnswerPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/PracticeAnswer'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    Mastery:
      type: object
      properties:
        theta:
          type: number
        se:
          type: number
        tag:
          type: string
        value:
          type: string
        answers:
          type: integer
        mastery:
          type:
          - number
          - 'null'
          description: The expected share right on all the skill's items, if they were asked now.
        due:
          type: integer
          description: Its items that the learner has answered and should see again.
        last_answered_at:
          type: string
      additionalProperties: false
    Learner:
      type: object
      properties:
        examinee:
          type: string
        ability:
          $ref: '#/components/schemas/Level'
        answers:
          type: integer
        items_seen:
          type: integer
        due:
          type: integer
        last_answered_at:
          type: string
        skills:
          type: array
          items:
            $ref: '#/components/schemas/Mastery'
      additionalProperties: false
    Start:
      type: object
      properties:
        examinee:
          type:
          - string
          - 'null'
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: Your own id for the person.
        start:
          type:
          - number
          - 'null'
          minimum: -20.0
          maximum: 20.0
          description: A guess at the ability. It steers selection, never the reported score.
        seed:
          type:
          - integer
          - 'null'
          minimum: 0
          maximum: 18446744073709551615
        group:
          type:
          - string
          - 'null'
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: For checks of differential item functioning.
        time_factor:
          type: number
          minimum: 1.0
          maximum: 20.0
          description: Multiplies this examinee's time limits.
        background:
          type: object
          maxLength: 2000
          description: Inputs of the predictor that the design's start_from names.
          additionalProperties: {}
        delivery:
          type: string
          enum:
          - api
          - player
          description: 'Who shows the items. Default: the first response or page view decides.'
      additionalProperties: false
    SimulatedDesign:
      type: object
      properties:
        estimator:
          $ref: '#/components/schemas/Estimator'
        final_estimator:
          description: 'Default: wle where there are bands or a cut, or else the estimator.'
          anyOf:
          - $ref: '#/components/schemas/Estimator'
          - type: 'null'
        selection:
          $ref: '#/components/schemas/Selection'
        content:
          type: array
          maxItems: 500
          items:
            $ref: '#/components/schemas/Rule'
        stop:
          description: 'Default: 10 to 50 items, relative_se 0.3. Giving one replaces that.'
          $ref: '#/components/schemas/Stop'
        report:
          $ref: '#/components/schemas/Report'
        bank:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: Ignored.
        bank_version:
          type: integer
          minimum: 1
          maximum: 2147483648
          description: 'Default: new sessions take the newest.'
        title:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: Shown to examinees and teachers.
        locale:
          type: string
          description: 'A BCP 47 tag: the player''s language, and how typed numbers are read.'
        mode:
          type: string
          default: test
          enum:
          - test
          - practice
        practice:
          $ref: '#/components/schemas/Practice'
        trial_items:
          type: integer
          default: 0
          minimum: 0
          maximum: 200
          description: Unscored items to slip in among the scored ones.
        timing:
          $ref: '#/components/schemas/Timing'
        missed:
          type: string
          default: wrong
          enum:
          - wrong
          - ignored
          description: How a skipped or timed-out item counts.
        window:
          $ref: '#/components/schemas/Window'
        max_attempts:
          type: integer
          minimum: 1
          maximum: 1000
        avoid_seen:
          type: boolean
          description: Give no item that the examinee has seen in this bank.
        start_from:
          $ref: '#/components/schemas/StartFrom'
        show_result:
          type: string
          default: score
          enum:
          - nothing
          - band
          - score
          description: What the examinee's page shows at the end.
      additionalProperties: false
    SimulationRequest:
      type: object
      properties:
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: 'Default: 0.'
        together:
          type: integer
          minimum: 1
          maximum: 5000000
          description: 'How many examinees sit the test at the same time. Default: a whole cohort.'
        examinees:
          type: integer
          minimum: 1
          maximum: 5000000
          description: 'How many to generate. Default: 2000.'
        mean:
          type: number
          minimum: -20.0
          maximum: 20.0
          description: 'Of their abilities. Default: the bank''s population.'
        sd:
          type: number
          minimum: 0.0
          maximum: 10.0
          description: 'Of their abilities. Default: the bank''s population.'
        responses:
          type: string
          description: 'Real examinees in place of generated ones: the text of a response file.'
        compare:
          type: array
          maxItems: 5
          description: Other designs to try on the same bank and examinees. `title` names each.
          items:
            $ref: '#/components/schemas/SimulatedDesign'
      additionalProperties: false
    Texts:
      type: object
      properties:
        texts:
          type: array
          minItems: 1
          maxItems: 10000
          items:
            type: string
            maxLength: 1000000
        text:
          type: string
          maxLength: 1000000
          description: One English text, in place of `texts`.
        ability:
          type: number
          minimum: -100.0
          maximum: 100.0
          description: A reader's, on the scale in use.
        bank:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
          description: Measure on this bank's scale. It must be linked.
        session:
          type: string
          pattern: ^[^\x00-\x1f\x7f]{1,255}$
          description: Take ability and scale from this session and its linked bank.
        features:
          type: boolean
          default: false
          description: Add the predictors' text features.
      additionalProperties: false
    MeasuredText:
      type: object
      properties:
        difficulty:
          type: number
        sd:
          type: number
        words:
          type: integer
        sentences:
          type: integer
        log_sentence_length:
          type: number
        log_word_frequency:
          type: number
        comprehension:
          type: number
          description: 'Given an ability: 0.75 when it equals the difficulty.'
        features:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
      additionalProperties: false
    Reader:
      type: object
      properties:
        ability:
          type: number
        easiest:
          type: number
          description: The difficulty that is comprehended at 85%.
        hardest:
          type: number
          description: The difficulty that is comprehended at 65%.
      required:
      - ability
      - easiest
      - hardest
      additionalProperties: false
    MeasuredTexts:
      type: object
      properties:
        difficulty:
          type: number
        sd:
          type: number
        words:
          type: integer
        sentences:
          type: integer
        log_sentence_length:
          type: number
        log_word_frequency:
          type: number
        comprehension:
          type: number
          description: 'Given an ability: 0.75 when it equals the difficulty.'
        features:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
        texts:
          type: array
          items:
            $ref: '#/components/schemas/MeasuredText'
        scale:
          $ref: '#/components/schemas/TextScale'
        reader:
          anyOf:
          - $ref: '#/components/schemas/Reader'
          - type: 'null'
      required:
      - reader
      - scale
      - texts
      additionalProperties: false
    Webhook:
      type: object
      properties:
        id:
          type: string
        url:
          type: string
        events:
          type: array
          items:
            type: string
            enum:
            - session.finished
            - session.corrected
            - session.voided
            - session.reopened
        tests:
          type:
          - array
          - 'null'
          items:
            type: string
        created_at:
          type: string
        secret:
          type: string
          description: Only in the answer to a PUT.
      required:
      - created_at
      - events
      - id
      - tests
      - url
      additionalProperties: false
    WebhookPage:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Webhook'
        next:
          type:
          - string
          - 'null'
          description: The next page's cursor; null at the end.
      required:
      - items
      - next
      additionalProperties: false
    NewWebhook:
      type: object
      properties:
        url:
          type: string
          minLength: 1
          maxLength: 2000
        events:
          type: array
          minItems: 1
          maxItems: 4
          description: All of them, if absent.
          items:
            type: string
            enum:
            - session.finished
            - session.corrected
            - session.voided
            - session.reopened
        tests:
          type:
          - array
          - 'null'
          default: null
          minItems: 1
          maxItems: 1000
          description: Only sessions of these tests; of all, if absent.
          items:
            type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$
        secret:
          type: string
          pattern: ^whsec_(?:[A-Za-z0-9+/]{4}){8,21}(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?$
          description: Made for you if absent. A secret that is replaced also signs for a day.
      required:
      - url
      additionalProperties: false
    Ping:
      type: object
      properties:
        delivered:
          type: boolean
        error:
          type:
          - string
          - 'null'
      required:
      - delivered
      - error
      additionalProperties: false
  responses:
    Problem:
      description: A fault.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  securitySchemes:
    key:
      type: http
      scheme: bearer
